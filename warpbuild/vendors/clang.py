"""What AMD, the simulators and the survey have in common: they compile with zig's clang."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from .compiler import Compiler, Workspace, search_path
from .float_flags import with_float_pragmas
from .zig import find_zig

__all__ = ["CLANG_FLAGS", "Clang"]

CLANG_FLAGS = (
    *("-std=c++17", "-nostdinc", "-fno-strict-aliasing", "-Wno-pass-failed"),
    *("-fno-color-diagnostics", "-fno-caret-diagnostics", "-ferror-limit=8"),
    # Both are unsigned by default where the host is aarch64.
    *("-fsigned-char", "-Xclang", "-fwchar-type=int", "-Xclang", "-fsigned-wchar"),
)


class Clang(Compiler):
    def user_flags(self) -> Sequence[str]:
        return with_float_pragmas(super().user_flags())

    def identity(self) -> list[str]:
        return [find_zig().version]

    def zig(self, workspace: Workspace, *arguments: str | Path) -> str:
        return find_zig().run(self.purpose, arguments, workspace.root, workspace.scratch)

    def compile(self, workspace: Workspace, *command: str) -> tuple[Path, str]:
        output = workspace.scratch / "unit.o"
        system = [f"-isystem{workspace.alias(folder)}" for folder in find_zig().include_dirs]
        includes = [*search_path(workspace, "clang"), *system]
        name = workspace.source.name
        return output, self.zig(workspace, *command, *self.flags, *includes, name, "-o", output)
