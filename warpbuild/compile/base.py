"""What the compilers of all vendors have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..engine.cache import digest, folder_digest
from ..paths import INCLUDE_DIR, PACKAGE_DIR
from ..plan import Unit
from ..render import Source
from ..targets import VENDORS, Target
from ..toolchains import find_zig
from ..toolchains.process import WORKING_FOLDER
from .float_flags import with_float_pragmas

__all__ = ["CLANG_FLAGS", "Clang", "Compiler", "Workspace", "search_path"]

CLANG_FLAGS = (
    "-std=c++17", "-nostdinc", "-fno-strict-aliasing", "-fno-color-diagnostics",
    "-fno-caret-diagnostics", "-ferror-limit=8", "-Wno-pass-failed",
    # Both are unsigned by default where the host is aarch64.
    "-fsigned-char", "-Xclang", "-fwchar-type=int", "-Xclang", "-fsigned-wchar",
)  # fmt: skip
# Every other file of compile/ and toolchains/ is in the key, a new one included.
_SHAPE_NO_CODE = (
    *("__init__.py", "cluster.py", "diagnostics.py", "headers.py", "reasons.py", "stage.py"),
    *("packages.py", "process.py"),
)


@dataclass(frozen=True)
class Workspace:
    """A temporary copy of the project, with the source and the headers that it may read."""

    scratch: Path
    root: Path  # the copy of the project's folder: where the compiler runs
    source: Path
    include_dirs: Sequence[str]  # relative to `root`
    aliases: dict[Path, str] = field(default_factory=dict)

    def alias(self, folder: Path) -> str:
        """A name for a folder of installed headers that is the same on every machine."""
        if folder not in self.aliases:
            name = f"wb_installed{len(self.aliases)}"
            (self.root / name).symlink_to(folder)
            self.aliases[folder] = f"{WORKING_FOLDER}/{name}"
        return self.aliases[folder]

    def with_real_paths(self, log: str) -> str:
        for folder, alias in self.aliases.items():
            log = log.replace(f"{alias}/", f"{folder}/")
        return log.replace(f"{self.root}/", "")


class Compiler(ABC):
    def __init__(self, unit: Unit, machine: str) -> None:
        self.unit = unit
        self.target = unit.target
        self.machine = machine
        self.purpose = f"compiling {unit.kernel.name} for {unit.target.name}"

    @property
    def flags(self) -> list[str]:
        return [*self.own_flags(), *self.user_flags()]

    def user_flags(self) -> Sequence[str]:
        return self.unit.kernel.flags[self.target.vendor]

    def what_it_compiles(self, source: Source) -> list[str]:
        """Units that agree in this, and in flags and headers, share one compilation."""
        return [source.text, self.target.spelling]

    def own_files(self) -> str:
        """A digest of the parts of warpbuild that can change what it makes."""
        target = self.target
        unused = [f"backend_{vendor}.h" for vendor in VENDORS if vendor != target.vendor]
        unused += [] if target.vendor == "sim" else ["sim_abi.h", "simulator.py"]
        unused += [] if target.vendor == "nvidia" else ["nvrtc_worker.py", "ptx_worker.py"]
        unused += [] if target.checked else ["instrument.py", "debug_info.py"]
        without = (*unused, "survey.h", *_SHAPE_NO_CODE)
        code = [
            folder_digest(PACKAGE_DIR / name, "*.py", without) for name in ("compile", "toolchains")
        ]
        return digest(code, folder_digest(INCLUDE_DIR, "**/*", without))

    def finish(self, code: bytes) -> bytes:
        """Makes a compilation, which may be shared, this unit's own."""
        return code

    @abstractmethod
    def own_flags(self) -> list[str]: ...

    @abstractmethod
    def identity(self) -> list[str]:
        """The versions of everything that it runs or reads."""

    @abstractmethod
    def least_driver(self, target: Target, code: bytes) -> str: ...

    @abstractmethod
    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        """A code object for each of the target's outputs, and the compiler's log."""


def search_path(workspace: Workspace, compat: str) -> list[str]:
    own = workspace.alias(INCLUDE_DIR)
    folders = [own, *workspace.include_dirs, f"{own}/compat/common", f"{own}/compat/{compat}"]
    return [f"-I{folder}" for folder in folders]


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
