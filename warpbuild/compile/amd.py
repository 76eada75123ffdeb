"""How a unit is compiled for AMD: by zig's clang, or by the user's own."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from ..targets import Target
from ..toolchains import find_zig, run_tool
from ..toolchains.system import SystemClang, find_clang
from .base import CLANG_FLAGS, Clang, Workspace, search_path

__all__ = ["AmdSystemClang", "AmdZig"]

# -c would have the driver look for an lld program; this stops it after the object.
_OBJECT_ONLY = ("-S", "-Xclang", "-emit-obj")
# Older libraries read these settings, which newer clangs no longer link.
_CONTROLS = ("oclc_daz_opt_off.bc", "oclc_correctly_rounded_sqrt_on.bc")


class AmdZig(Clang):
    def own_flags(self) -> list[str]:
        # Version 5 loads on ROCm 5.7 and later. Generics exist only in version 6.
        version = 6 if self.target.processor.members else 5
        return [
            *("-x", "hip", f"--offload-arch={self.target.name}", "--offload-device-only"),
            *("--no-gpu-bundle-output", *self.library_flags(), "-nogpuinc", "-fuse-cuid=none"),
            *(f"-mcode-object-version={version}", "-O3", *CLANG_FLAGS),
        ]

    def library_flags(self) -> list[str]:
        return ["-nogpulib"]

    def least_driver(self, target: Target) -> str:
        return "ROCm 6.4" if target.processor.members else "ROCm 5.7"

    def make_object(self, workspace: Workspace) -> tuple[Path, str]:
        return self.compile(workspace, "clang", *_OBJECT_ONLY)

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        unlinked, log = self.make_object(workspace)
        linked = unlinked.with_suffix(".hsaco")
        log += self.zig(workspace, "ld.lld", "-shared", "--no-undefined", unlinked, "-o", linked)
        return [linked.read_bytes()], log


class AmdSystemClang(AmdZig):
    """Zig still gives the linker and the standard headers, which a clang may come without."""

    @cached_property
    def clang(self) -> SystemClang:
        return find_clang(self.unit.kernel.toolchain.amd)

    def identity(self) -> list[str]:
        return [*self.clang.identity, *super().identity()]

    def library_flags(self) -> list[str]:
        return ["-DWB_ROCM_MATH"] if self.clang.device_libraries else ["-nogpulib"]

    def make_object(self, workspace: Workspace) -> tuple[Path, str]:
        clang, output = self.clang, workspace.scratch / "unit.o"
        system = (find_zig().standard_headers, clang.own_headers, clang.rocm_headers)
        paths = [*search_path(workspace, "clang"), *(f"-isystem{d}" for d in system if d)]
        if clang.device_libraries:
            paths.append(f"--rocm-device-lib-path={clang.device_libraries}")
            for library in filter(Path.exists, map(clang.device_libraries.joinpath, _CONTROLS)):
                paths += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library)]
        arguments = [*_OBJECT_ONLY, *self.flags, *paths, workspace.source.name, "-o", str(output)]
        return output, run_tool(self.purpose, [clang.executable, *arguments], workspace.root)
