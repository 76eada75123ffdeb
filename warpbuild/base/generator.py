"""The Jinja environment for warpbuild's own templates of generated files."""

from __future__ import annotations

import functools
from pathlib import Path

import jinja2

from .ctext import c_comment, c_number, c_string

__all__ = ["WIDTH", "generate"]

WIDTH = 100  # of a generated line


@functools.cache
def _environment(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "c_comment": c_comment,
        "c_number": c_number,
        "c_string": c_string,
        "repr": lambda text: repr(str(text)),
    }
    return environment


def generate(template: Path, **context: object) -> str:
    return _environment(template.parent).get_template(template.name).render(context)
