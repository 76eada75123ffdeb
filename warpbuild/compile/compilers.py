"""How a unit is compiled for each vendor."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..paths import INCLUDE_DIR
from ..plan import Unit
from ..symbols import rename_symbols
from ..targets import Target
from ..toolchains import find_cuda, find_zig

__all__ = ["Compiler", "Workspace", "compiler_for", "simulator_prefix"]

_COMPAT = INCLUDE_DIR / "compat"
_CLANG_FLAGS = (
    "-std=c++17", "-nostdinc", "-fno-strict-aliasing", "-fno-color-diagnostics",
    "-fno-caret-diagnostics", "-ferror-limit=8", "-Wno-pass-failed",
)  # fmt: skip


@dataclass(frozen=True)
class Workspace:
    """A temporary copy of the project, with the source and the headers that it may read."""

    scratch: Path
    root: Path  # the copy of the project's folder: where the compiler runs
    source: Path
    include_dirs: Sequence[str]  # relative to `root`


class Compiler(ABC):
    def __init__(self, unit: Unit, machine: str) -> None:
        self.unit = unit
        self.target = unit.target
        self.machine = machine
        self.purpose = f"compiling {unit.kernel.name} for {unit.target.name}"

    @property
    def flags(self) -> list[str]:
        return [*self.own_flags(), *self.unit.kernel.flags[self.target.vendor]]

    @abstractmethod
    def own_flags(self) -> list[str]: ...

    @abstractmethod
    def identity(self) -> list[str]:
        """The versions of everything that it runs or reads."""

    @abstractmethod
    def least_driver(self, target: Target) -> str: ...

    @abstractmethod
    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        """A code object for each of the target's outputs, and the compiler's log."""


def _search_path(workspace: Workspace, compat: str) -> list[str]:
    folders = [INCLUDE_DIR, *workspace.include_dirs, _COMPAT / "common", _COMPAT / compat]
    return [f"-I{folder}" for folder in folders]


class _Nvrtc(Compiler):
    def own_flags(self) -> list[str]:
        architecture = f"--gpu-architecture={self.target.name}"
        verbose = [] if self.target.is_ptx else ["--ptxas-options=--verbose"]
        # 177 and 550 are unused variables, which some variant of most templates has.
        quiet = "--diag-suppress=177,550"
        return ["-std=c++17", architecture, "-default-device", "--no-cache", quiet, *verbose]

    def identity(self) -> list[str]:
        return find_cuda().identity

    def least_driver(self, target: Target) -> str:
        return find_cuda().least_driver(target.is_ptx)

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        cuda, source = find_cuda(), workspace.source
        includes = [*_search_path(workspace, "nvidia"), *(f"-I{d}" for d in cuda.include_dirs)]
        log = cuda.compile(self.purpose, source, [*self.flags, *includes], workspace.root)
        suffixes = [".ptx" if output.is_ptx else ".cubin" for output in self.target.outputs]
        return [source.with_suffix(suffix).read_bytes() for suffix in suffixes], log


class _Clang(Compiler):
    def identity(self) -> list[str]:
        return [find_zig().version]

    def zig(self, workspace: Workspace, *arguments: str | Path) -> str:
        return find_zig().run(self.purpose, arguments, workspace.root, workspace.scratch)

    def compile(self, workspace: Workspace, *command: str) -> tuple[Path, str]:
        output = workspace.scratch / "unit.o"
        system = [f"-isystem{folder}" for folder in find_zig().include_dirs]
        includes = [*_search_path(workspace, "clang"), *system]
        name = workspace.source.name
        return output, self.zig(workspace, *command, *self.flags, *includes, name, "-o", output)


class _AmdClang(_Clang):
    def own_flags(self) -> list[str]:
        # Version 5 loads on ROCm 5.7 and later. Generics exist only in version 6.
        version = 6 if self.target.processor.members else 5
        return [
            *("-x", "hip", f"--offload-arch={self.target.name}", "--offload-device-only"),
            *("--no-gpu-bundle-output", "-nogpulib", "-nogpuinc", "-fuse-cuid=none"),
            *(f"-mcode-object-version={version}", "-O3", *_CLANG_FLAGS),
        ]

    def least_driver(self, target: Target) -> str:
        return "ROCm 6.4" if target.processor.members else "ROCm 5.7"

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        # -c would have the driver look for an lld program; this stops it after the object.
        unlinked, log = self.compile(workspace, "clang", "-S", "-Xclang", "-emit-obj")
        linked = unlinked.with_suffix(".hsaco")
        log += self.zig(workspace, "ld.lld", "-shared", "--no-undefined", unlinked, "-o", linked)
        return [linked.read_bytes()], log


def simulator_prefix(unit: Unit) -> str:
    return f"wb_{unit.target.name}_{len(unit.kernel.name)}{unit.kernel.name}_"


class _SimulatorClang(_Clang):
    def own_flags(self) -> list[str]:
        return [
            *find_zig().host_flags(self.machine),
            *("-x", "c++", "-fno-exceptions", "-fno-rtti", "-fdeclspec", "-fno-finite-loops"),
            *("-femulated-tls", "-ffp-contract=off", "-fno-threadsafe-statics", *_CLANG_FLAGS),
        ]

    def least_driver(self, target: Target) -> str:
        return ""

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        output, log = self.compile(workspace, "c++", "-c")
        return [rename_symbols(output.read_bytes(), self._rename)], log

    def _rename(self, name: str, defined: bool) -> str:
        # Under one name, the linker would merge a 32-lane helper with its 64-lane twin.
        if defined:
            return simulator_prefix(self.unit) + name
        # `__shared__` is emulated thread-local storage, which the simulator serves per block.
        if name == "__emutls_get_address":
            return "wb_sim_shared"
        return "wb_sim_dynamic_shared" if name.startswith("__emutls_v.") else name


def compiler_for(unit: Unit, machine: str) -> Compiler:
    compilers: dict[str, type[Compiler]] = {
        "nvidia": _Nvrtc,
        "amd": _AmdClang,
        "sim": _SimulatorClang,
    }
    return compilers[unit.target.vendor](unit, machine)
