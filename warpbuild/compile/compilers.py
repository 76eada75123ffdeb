"""How a unit is compiled for each vendor."""

from __future__ import annotations

from ..plan import Unit
from ..targets import Target
from ..toolchains import find_cuda
from .base import CLANG_FLAGS, Clang, Compiler, Workspace, search_path
from .simulator import SimulatorClang

__all__ = ["compiler_for"]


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
        includes = [*search_path(workspace, "nvidia"), *(f"-I{d}" for d in cuda.include_dirs)]
        log = cuda.compile(self.purpose, source, [*self.flags, *includes], workspace.root)
        suffixes = [".ptx" if output.is_ptx else ".cubin" for output in self.target.outputs]
        return [source.with_suffix(suffix).read_bytes() for suffix in suffixes], log


class _AmdClang(Clang):
    def own_flags(self) -> list[str]:
        # Version 5 loads on ROCm 5.7 and later. Generics exist only in version 6.
        version = 6 if self.target.processor.members else 5
        return [
            *("-x", "hip", f"--offload-arch={self.target.name}", "--offload-device-only"),
            *("--no-gpu-bundle-output", "-nogpulib", "-nogpuinc", "-fuse-cuid=none"),
            *(f"-mcode-object-version={version}", "-O3", *CLANG_FLAGS),
        ]

    def least_driver(self, target: Target) -> str:
        return "ROCm 6.4" if target.processor.members else "ROCm 5.7"

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        # -c would have the driver look for an lld program; this stops it after the object.
        unlinked, log = self.compile(workspace, "clang", "-S", "-Xclang", "-emit-obj")
        linked = unlinked.with_suffix(".hsaco")
        log += self.zig(workspace, "ld.lld", "-shared", "--no-undefined", unlinked, "-o", linked)
        return [linked.read_bytes()], log


def compiler_for(unit: Unit, machine: str) -> Compiler:
    compilers: dict[str, type[Compiler]] = {
        "nvidia": _Nvrtc,
        "amd": _AmdClang,
        "sim": SimulatorClang,
    }
    return compilers[unit.target.vendor](unit, machine)
