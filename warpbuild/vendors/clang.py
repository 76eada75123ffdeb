"""What AMD, the simulators and the survey have in common: they compile with zig's clang."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from ..base.paths import INCLUDE_DIR
from ..engine.cache import Cache, cache_dir, digest
from .compiler import Compiler, Workspace, search_path
from .float_flags import with_float_pragmas
from .zig import find_zig, this_machine

__all__ = ["CLANG_FLAGS", "Clang"]

CLANG_FLAGS = (
    *("-std=c++17", "-nostdinc", "-fno-strict-aliasing", "-Wno-pass-failed"),
    *("-fno-color-diagnostics", "-fno-caret-diagnostics", "-ferror-limit=8"),
    # Both are unsigned by default where the host is aarch64.
    *("-fsigned-char", "-Xclang", "-fwchar-type=int", "-Xclang", "-fsigned-wchar"),
)
_OPENING = re.compile(rb"(?:^#define WB_.*\n)+#include <wb/(?:device|survey)\.h>\n", re.MULTILINE)
_PRECOMPILE = (
    *("-S", "-Xclang", "-emit-pch"),  # with -c, zig would take the result for an object
    *("-Xclang", "-fno-pch-timestamp", "-fpch-instantiate-templates"),
)


class Clang(Compiler):
    def user_flags(self) -> Sequence[str]:
        return with_float_pragmas(super().user_flags())

    def identity(self) -> list[str]:
        return [find_zig().version]

    def zig(self, workspace: Workspace, *arguments: str | Path) -> str:
        return find_zig().run(self.purpose, arguments, workspace.root, workspace.scratch)

    def compile(self, workspace: Workspace, *command: str) -> tuple[Path, str]:
        """`command` starts with one of zig's drivers."""
        output = workspace.scratch / "unit.o"
        system = [f"-isystem{workspace.alias(folder)}" for folder in find_zig().include_dirs]
        flags = [*self.flags, *search_path(workspace, "clang"), *system]
        flags += [] if "-E" in command else self._precompiled(workspace, command[0])
        return output, self.zig(workspace, *command, *flags, workspace.source.name, "-o", output)

    def _precompiled(self, workspace: Workspace, driver: str) -> list[str]:
        """Flags that load the device header, which takes clang longer to parse than most kernels.

        The user's flags could make the header warn or fail, and each unit must report that.
        """
        opening = _OPENING.search(workspace.source.read_bytes())
        if not opening or self.user_flags() or self.language_flags():
            return []
        source, header = workspace.root / "wb_opening.cu", workspace.scratch / "opening.pch"
        source.write_bytes(opening[0])  # which clang looks for again when it loads the result
        arguments = [driver, *_PRECOMPILE, *self.flags, f"-I{workspace.alias(INCLUDE_DIR)}"]

        def make() -> bytes:
            self.zig(workspace, *arguments, source.name, "-o", header)
            return header.read_bytes()

        key = digest(opening[0], arguments, self.own_files(), self.identity(), this_machine())
        header.write_bytes(Cache(cache_dir()).remember(key, bytes, make))
        return ["-Xclang", "-include-pch", "-Xclang", str(header)]
