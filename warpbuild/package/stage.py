"""The package's files: generated ones, fixed ones, and the user's own."""

from __future__ import annotations

from pathlib import Path

from ..errors import Location, fail
from ..generator import generate
from ..signatures import docstring, typed_signature
from ..spec import Project
from .operators import Operator

__all__ = ["python_package", "user_files"]

_TEMPLATES = Path(__file__).with_name("templates")
_SUPPORT = Path(__file__).with_name("support")
_USER_INIT = "_user_init.py"
_TAKEN = ("use", "plan", "preload", "devices", "targets", "torch_ops")


def user_files(project: Project) -> dict[str, Path]:
    """What `python` holds, by its path within the package."""
    folder = project.python_dir
    if folder is None:
        return {}
    files = {}
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(
            part.startswith(".") or part == "__pycache__" for part in parts
        ):
            files[_USER_INIT if parts == ("__init__.py",) else "/".join(parts)] = path
    return files


def _module_of(path: str) -> str | None:
    return path.partition("/")[0].removesuffix(".py") if path.endswith(".py") else None


def python_package(project: Project, extension: bytes) -> dict[str, bytes]:
    """Each file's content, by its path within the output folder."""
    own = user_files(project)
    modules = {module for path in own if (module := _module_of(path)) and module.isidentifier()}
    context = {
        "project": project,
        "targets": [output.name for target in project.targets for output in target.outputs],
        "modules": sorted(module for module in modules if not module.startswith("_")),
        "has_init": _USER_INIT in own,
        "operators": [Operator(kernel) for kernel in project.kernels],
        "signature": typed_signature,
        "docstring": docstring,
    }
    files = {"_native.abi3.so": extension, "py.typed": b""}
    for template in sorted(_TEMPLATES.glob("*.j2")):
        files[template.stem] = generate(template, **context).encode()
    for path in sorted(_SUPPORT.glob("_[a-z]*.py*")):
        files[path.name] = path.read_bytes()
    taken = {*_TAKEN, *(kernel.name for kernel in project.kernels), "_native"}
    for name, path in own.items():
        if name != "py.typed" and (name in files or _module_of(name) in taken):
            cause = f"the generated package already has '{_module_of(name) or name}'"
            raise fail(cause, Location(path), "Rename this file.")
        files[name] = path.read_bytes()
    return {f"python/{project.name}/{name}": content for name, content in files.items()}
