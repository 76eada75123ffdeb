"""How a unit is compiled for NVIDIA: by NVRTC from pip, or by the user's nvcc."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from ..paths import INCLUDE_DIR
from ..targets import Target
from ..toolchains import Cuda, find_cuda, run_tool
from ..toolchains.cuda import find_cuda12
from ..toolchains.process import ToolFailure
from ..toolchains.system import Nvcc as Installation
from ..toolchains.system import find_nvcc
from .base import Compiler, Workspace, search_path
from .ptx import least_driver

__all__ = ["NVRTC_NAMES", "Nvcc", "Nvrtc"]

NVRTC_NAMES = {"nvrtc": find_cuda, "nvrtc12": find_cuda12}
# 177 and 550 are unused variables, which some variant of most templates has.
_QUIET = "--diag-suppress=177,550"


def _reports(target: Target) -> list[str]:
    return [] if target.is_ptx else ["--ptxas-options=--verbose"]


class Nvrtc(Compiler):
    @property
    def cuda(self) -> Cuda:
        return NVRTC_NAMES[self.unit.kernel.toolchain.nvidia]()

    def own_flags(self) -> list[str]:
        version = tuple(map(int, self.cuda.nvrtc.version.split(".")[:2]))
        return [
            *("-std=c++17", f"--gpu-architecture={self.target.name}", "-default-device"),
            *(["--no-cache"] if version >= (12, 9) else []),
            *(_QUIET, *_reports(self.target)),
        ]

    def identity(self) -> list[str]:
        return self.cuda.identity

    def least_driver(self, target: Target, code: bytes) -> str:
        return least_driver(target, code, self.cuda.nvrtc.version)

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        cuda, source = self.cuda, workspace.source
        includes = [*search_path(workspace, "nvidia"), *(f"-I{d}" for d in cuda.include_dirs)]
        log = cuda.compile(self.purpose, source, [*self.flags, *includes], workspace.root)
        suffixes = [".ptx" if output.is_ptx else ".cubin" for output in self.target.outputs]
        return [source.with_suffix(suffix).read_bytes() for suffix in suffixes], log


class Nvcc(Compiler):
    @cached_property
    def nvcc(self) -> Installation:
        return find_nvcc(self.unit.kernel.toolchain.nvidia)

    def own_flags(self) -> list[str]:
        return [
            *("-std=c++17", f"--gpu-architecture={self.target.name}", "--expt-relaxed-constexpr"),
            *(_QUIET, *_reports(self.target)),
        ]

    def identity(self) -> list[str]:
        return self.nvcc.identity

    def least_driver(self, target: Target, code: bytes) -> str:
        return least_driver(target, code, self.nvcc.version)

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        # nvcc passes its folder and every path through a shell, so it sees only plain names.
        folder = workspace.scratch / "nvcc"
        folder.mkdir()
        (folder / "wb_unit.cu").write_bytes(workspace.source.read_bytes())
        own = dict(enumerate(workspace.include_dirs))
        links = {f"wb_dir{index}": workspace.root / name for index, name in own.items()}
        links = {"wb_device": INCLUDE_DIR, **links}
        for name, real in {"wb_root": workspace.root, **links}.items():
            (folder / name).symlink_to(real)

        def with_real_paths(log: str) -> str:
            for index, name in own.items():
                log = log.replace(f"wb_dir{index}/", f"{name}/")
            return log.replace("wb_root/", "").replace("wb_device/", f"{INCLUDE_DIR}/")

        includes = ["-Iwb_device/compat/nvcc", *(f"-I{name}" for name in links)]
        # After the real headers, the stand-ins supply only HIP's.
        includes += ["-Xcompiler=-iquotewb_root,-idirafterwb_device/compat/common"]
        mode = "--ptx" if self.target.is_ptx else "--cubin"
        command: list[str | Path] = [self.nvcc.executable, mode, "--keep", *self.flags, *includes]
        try:
            log = run_tool(self.purpose, [*command, "wb_unit.cu"], folder)
        except ToolFailure as failure:
            failure.output = with_real_paths(failure.output)
            raise
        # A driver takes PTX as a C string.
        codes = [
            (folder / "wb_unit.ptx").read_bytes() + b"\0"
            if output.is_ptx
            else (folder / "wb_unit.cubin").read_bytes()
            for output in self.target.outputs
        ]
        return codes, with_real_paths(log)
