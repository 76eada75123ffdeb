"""Finds the user's C compiler, for the dispatcher."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import fail
from .programs import ask, digest_of_files, digest_of_program, find_program, first_line

__all__ = ["HostCompiler", "find_host_compiler"]


@dataclass(frozen=True)
class HostCompiler:
    executable: Path
    identity: list[str]


def find_host_compiler(name: str, machine: str) -> HostCompiler:
    remedy = "Give the name or path of a C compiler, or remove `host` to use zig."
    compiler = find_program(name, os.get_exec_path(), "", ("zig", "cc", "gcc", "clang"), remedy)
    if "++" in compiler.name:
        raise fail(f"{compiler} is a C++ compiler, and the host code is C", name, remedy)
    triple = ask(compiler, "-dumpmachine").strip()
    if not triple.startswith(f"{machine}-"):
        raise fail(f"{compiler} compiles for '{triple}', and not for {machine}", name, remedy)
    linker = ask(compiler, "-print-prog-name=ld").strip()
    libc = Path(ask(compiler, "-print-file-name=libc.so.6").strip())
    versions = [first_line(ask(tool, "--version")) for tool in (compiler, linker)]
    identity = [*versions, triple, f"libc {digest_of_files([libc])}", digest_of_program(compiler)]
    return HostCompiler(compiler, identity)
