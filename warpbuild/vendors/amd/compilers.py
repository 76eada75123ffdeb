"""How a unit is compiled for AMD: by zig's clang, or by the user's own."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ...base.paths import INCLUDE_DIR
from ...base.process import run_tool
from ...model.targets import Target
from ..clang import CLANG_FLAGS, Clang
from ..compiler import Workspace, search_path
from ..zig import find_zig
from .rocm import SystemClang, find_clang, hip_identity
from .versions import first_rocm

__all__ = ["AmdRocmHip", "AmdSystemClang", "AmdZig"]

# -c would have the driver look for an lld program; this stops it after the object.
_OBJECT_ONLY = ("-S", "-Xclang", "-emit-obj")
# Older libraries read these settings, which newer clangs no longer link.
_CONTROLS = ("oclc_daz_opt_off.bc", "oclc_correctly_rounded_sqrt_on.bc")


class AmdZig(Clang):
    debug_flags = ("-gline-tables-only",)

    @property
    def output_flags(self) -> tuple[str, ...]:
        return ("-S",) if self.for_listing else _OBJECT_ONLY

    def own_flags(self) -> list[str]:
        # Version 5 loads on ROCm 5.7 and later. Generics exist only in version 6.
        version = 6 if self.target.processor.members else 5
        return [
            *("-x", "hip", f"--offload-arch={self.target.name}", "--offload-device-only"),
            *("--no-gpu-bundle-output", *self.library_flags(), "-nogpuinc", "-fuse-cuid=none"),
            *(f"-mcode-object-version={version}", "-O3", *CLANG_FLAGS, *self.atomic_flags()),
        ]

    def atomic_flags(self) -> list[str]:
        """Some cards' float atomics are lost on managed or pinned memory, so HIP avoids them."""
        is_waived = "-munsafe-fp-atomics" in self.user_flags()
        return [] if is_waived else ["-fatomic-fine-grained-memory"]

    def library_flags(self) -> list[str]:
        return ["-nogpulib"]

    def least_driver(self, target: Target, parts: Sequence[bytes]) -> str:
        return f"ROCm {first_rocm(target.processor)}"

    def make_object(self, workspace: Workspace) -> tuple[Path, str]:
        return self.compile(workspace, "clang", *self.output_flags)

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        unlinked, log = self.make_object(workspace)
        if self.for_listing:
            return [unlinked.read_bytes()], log
        linked = unlinked.with_suffix(".hsaco")
        log += self.zig(workspace, "ld.lld", "-shared", "--no-undefined", unlinked, "-o", linked)
        return [linked.read_bytes()], log


class AmdSystemClang(AmdZig):
    """Zig still gives the linker and the standard headers, which a clang may come without."""

    @property
    def clang(self) -> SystemClang:
        return self.toolbox.find(find_clang, self.unit.kernel.toolchain.amd)

    def identity(self) -> list[str]:
        return [*self.clang.identity, *super().identity()]

    def library_flags(self) -> list[str]:
        return ["-DWB_ROCM_MATH"] if self.clang.device_libraries else ["-nogpulib"]

    def atomic_flags(self) -> list[str]:
        # Older clangs lack the flag, and are safe without it.
        return super().atomic_flags() if self.clang.major >= 21 else []

    def header_flags(self, workspace: Workspace) -> list[str]:
        system = (find_zig().standard_headers, self.clang.own_headers, self.clang.rocm_headers)
        folders = map(workspace.alias, filter(None, system))
        return [*search_path(workspace, "clang"), *(f"-isystem{folder}" for folder in folders)]

    def make_object(self, workspace: Workspace) -> tuple[Path, str]:
        clang, output = self.clang, workspace.scratch / "unit.o"
        paths = self.header_flags(workspace)
        if clang.device_libraries:
            paths.append(f"--rocm-device-lib-path={clang.device_libraries}")
            for library in filter(Path.exists, map(clang.device_libraries.joinpath, _CONTROLS)):
                paths += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library)]
        arguments = [
            *self.output_flags,
            *self.flags,
            *paths,
            workspace.source.name,
            "-o",
            str(output),
        ]
        return output, run_tool(self.purpose, [clang.executable, *arguments], workspace.root)


class AmdRocmHip(AmdSystemClang):
    """With ROCm's own HIP headers, which need the system's standard library."""

    def own_flags(self) -> list[str]:
        # Newer clangs have dropped the macro that headers before ROCm 7 take the width from.
        width = [f"-D__AMDGCN_WAVEFRONT_SIZE{end}={self.target.warp_size}" for end in ("", "__")]
        flags = [flag for flag in super().own_flags() if flag != "-nostdinc"]
        return [*flags, "-DWB_ROCM_HIP", *width]

    def user_flags(self) -> Sequence[str]:
        return self.unit.kernel.flags["amd"]  # the math functions are HIP's, and follow its rules

    def identity(self) -> list[str]:
        return [*super().identity(), *hip_identity(self.clang, self.unit.kernel.toolchain.hip)]

    def header_flags(self, workspace: Workspace) -> list[str]:
        assert self.clang.rocm_headers  # `identity` has checked
        own, rocm = workspace.alias(INCLUDE_DIR), workspace.alias(self.clang.rocm_headers)
        return [
            *(f"-I{folder}" for folder in (own, *workspace.include_dirs)),
            f"-isystem{workspace.alias(self.clang.own_headers / 'cuda_wrappers')}",
            # After the real headers, the stand-ins supply only CUDA's.
            *(f"-idirafter{d}" for d in (rocm, f"{own}/compat/common", f"{own}/compat/clang")),
            f"-include{own}/compat/rocm/wb_hip_runtime.h",
        ]
