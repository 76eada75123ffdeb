"""Finds a compiler that the user installed, and tells it from every other."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..base.errors import fail, suggest
from ..base.process import run_tool
from ..engine.cache import Cache, cache_dir, digest

__all__ = ["ask", "digest_of_files", "digest_of_program", "find_program", "first_line"]

_answers: dict[tuple[object, ...], str] = {}


def find_program(
    name: str, folders: Sequence[str], where: str, usual: Sequence[str], remedy: str
) -> Path:
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return Path(found).absolute()
    hint = "" if name in usual or "/" in name else suggest(name, usual)
    cause = f"cannot find the compiler '{name}'{'' if '/' in name else where}"
    raise fail(cause, name, f"{hint} {remedy}".lstrip())


def ask(program: str | Path, *question: str) -> str:
    """Every unit asks, so the answer is kept for as long as the program stays as it is."""
    found = shutil.which(program)
    key = (found, found and Path(found).stat().st_ctime_ns, question)
    if key not in _answers:
        _answers[key] = run_tool(f"asking {program} about itself", [program, *question], Path("/"))
    return _answers[key]


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def digest_of_program(compiler: Path, *beside: str) -> str:
    """A patched compiler, or a script that adds a flag, reports the version of the original."""
    real = compiler.resolve()
    others = (path for pattern in beside for path in real.parent.glob(pattern))
    return f"programs {digest_of_files([real, *others])}"


def digest_of_files(paths: Iterable[Path]) -> str:
    """They can run to hundreds of megabytes, so they are read again only when one has changed."""
    files = {path: path.stat() for path in sorted(filter(Path.is_file, paths))}

    def read() -> str:
        return digest([(p.name, hashlib.sha256(p.read_bytes()).digest()) for p in files])[:16]

    stamps = [(path, s.st_ctime_ns, s.st_size, s.st_ino) for path, s in files.items()]
    return Cache(cache_dir()).remember(digest("contents", ascii(stamps)), str, read)
