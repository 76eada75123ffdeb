"""Renders the host's files."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

from ..dtypes import DTYPES
from ..expr import Kind
from ..generator import generate
from ..pack import Packed
from ..signatures import docstring, text_signature
from ..spec import Project, Tensor
from ..targets.advice import family_members
from .c_rules import c_expression, c_value, lets_used_by
from .tables import KernelTables

__all__ = ["PYTHON_SOURCE", "generate_host"]

PYTHON_SOURCE = "src/host/python.c"
_TEMPLATES = Path(__file__).with_name("templates")


def generate_host(project: Project, packed: Sequence[Packed]) -> dict[str, str]:
    """Each file's text, by its path within the output folder."""
    targets = [output for target in project.targets for output in target.outputs]
    binaries = {item.binary.path: item.binary for item in packed if item.binary}

    def render(template: str, **context: object) -> str:
        return generate(
            _TEMPLATES / template, project=project, library=project.name, targets=targets,
            dtypes=DTYPES, Kind=Kind, c=c_expression, c_value=c_value, lets_used_by=lets_used_by,
            is_tensor=lambda argument: isinstance(argument, Tensor), **context,
        )  # fmt: skip

    files = {
        f"include/{project.name}.h": render("header.h.j2"),
        "src/host/library.c": render("library.c.j2", families=family_members()),
        "src/host/fatbins.S": render(
            "fatbins.S.j2", binaries=binaries.values(), sha256=hashlib.sha256
        ),
        PYTHON_SOURCE: render("python.c.j2", signature=text_signature, docstring=docstring),
    }
    for index, kernel in enumerate(project.kernels):
        own = [item for item in packed if item.code.object.unit.kernel is kernel]
        tables = KernelTables(kernel, targets, own)
        path = f"src/host/kernels/{kernel.name}.c"
        files[path] = render("kernel.c.j2", kernel=kernel, index=index, tables=tables)
    return files
