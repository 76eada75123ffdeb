"""Names a new project after its folder, and writes it."""

from __future__ import annotations

import json
import re
import unicodedata
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ..base.errors import BuildError, Location, Problem, fail
from ..base.generator import generate
from ..base.text import decode
from ..model.spec.project import check_library_name
from ..model.spec.schema import SCHEMA_FILE

__all__ = ["write_scaffold"]

_TEMPLATES = Path(__file__).with_name("templates")
_FALLBACK_NAME = "mykernels"
# What the project's own build and test import, and what CMake keeps for its own targets.
_TAKEN = ("all", "clean", "help", "install", "numpy", "pytest", "test", "tests", "warpbuild")


def write_scaffold(folder: Path) -> str:
    """Returns the library's name. Writes nothing if it would replace a file."""
    name = _library_name(folder)
    files = _files(name)
    if (folder / ".gitignore").exists():
        del files[".gitignore"]
    remedy = "Choose another folder, or move this file away."
    problems = [
        Problem("the file exists already", Location(path.absolute()), remedy)
        for path in map(folder.joinpath, files)
        if path.is_symlink() or path.exists()
    ]
    if problems:
        raise BuildError(problems)
    try:
        for path in files:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            (folder / path).write_text(text, encoding="utf-8")
    except OSError as error:
        at = Location(Path(error.filename or folder).absolute())
        cause = f"cannot write the project: {error.strerror}"
        raise fail(cause, at, "Choose another folder.") from None
    return name


def _library_name(folder: Path) -> str:
    letters = unicodedata.normalize("NFKD", folder.resolve().name).encode("ascii", "ignore")
    name = "_".join(re.findall(r"[a-z0-9]+", letters.decode().lower()))
    try:
        check_library_name(name)
    except BuildError:
        return _FALLBACK_NAME
    return _FALLBACK_NAME if name in _TAKEN else name


def _files(name: str) -> dict[str, str]:
    def render(template: str) -> str:
        return generate(_TEMPLATES / template, name=name, requirement=json.dumps(_requirement()))

    return {
        ".gitignore": "/build/\n/dist/\n__pycache__/\n",
        "CMakeLists.txt": render("CMakeLists.txt.j2"),
        "pyproject.toml": render("pyproject.toml.j2"),
        "targets.yaml": render("targets.yaml.j2"),
        SCHEMA_FILE.name: decode(SCHEMA_FILE.read_bytes()),
        "templates/row_sum.cu.j2": decode((_TEMPLATES / "row_sum.cu.j2").read_bytes()),
        "tests/test_row_sum.py": render("test_row_sum.py.j2"),
    }


def _requirement() -> str:
    """This warpbuild, from where pip got it: an index may lack the name, or hold a stranger's."""
    installed = metadata.distribution("warpbuild")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if not url.scheme or (url.scheme == "file" and not Path(url2pathname(url.path)).exists()):
        return f"warpbuild=={installed.version}"
    address = origin["url"].replace(" ", "%20")
    if vcs := origin.get("vcs_info"):
        address = f"{vcs['vcs']}+{address}@{vcs['commit_id']}"
    if subdirectory := origin.get("subdirectory"):
        address += f"#subdirectory={subdirectory}"
    return f"warpbuild @ {address}"
