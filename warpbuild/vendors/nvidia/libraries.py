"""NVRTC, nvJitLink and nvFatbin, which make, check and pack NVIDIA code objects."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import BuildError, fail
from ...base.packages import Installed, find_installed
from ...base.process import ToolFailure, run_tool

__all__ = ["Cuda", "assembles", "find_assembler", "find_cuda", "find_cuda12"]

# NVRTC allocates and frees many small blocks. Keeping more of them at hand saves 4% of its time.
_MALLOC = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=1000:glibc.malloc.top_pad=16777216"}


@dataclass(frozen=True)
class Cuda:
    nvrtc: Installed
    fatbin: Installed
    runtime_headers: Installed
    cccl: Installed

    @property
    def identity(self) -> list[str]:
        return [self.nvrtc.version, self.runtime_headers.version, self.cccl.version]

    @property
    def include_dirs(self) -> list[Path]:
        cccl = self.cccl.path
        return list(dict.fromkeys([self.runtime_headers.path.parent, cccl.parent, cccl]))

    def compile(self, purpose: str, source: Path, options: Sequence[str], cwd: Path) -> str:
        """Writes `source` with the suffixes .cubin and .ptx, and returns the log."""
        worker = Path(__file__).with_name("nvrtc_worker.py")
        command = [sys.executable, "-I", "-S", str(worker), str(self.nvrtc.path), str(source)]
        return run_tool(purpose, [*command, *options], cwd, _MALLOC)


@functools.cache
def find_cuda() -> Cuda:
    return Cuda(
        find_installed("nvidia-cuda-nvrtc", "nvidia/cu13/lib/libnvrtc.so.13"),
        find_installed("nvidia-nvfatbin", "nvidia/cu13/lib/libnvfatbin.so.13"),
        find_installed("nvidia-cuda-runtime", "nvidia/cu13/include/cuda_fp16.h"),
        find_installed("nvidia-cuda-cccl", "nvidia/cu13/include/cccl"),
    )


@functools.cache
def find_cuda12() -> Cuda:
    fatbin = find_cuda().fatbin
    try:
        return Cuda(
            find_installed("nvidia-cuda-nvrtc-cu12", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"),
            fatbin,
            find_installed("nvidia-cuda-runtime-cu12", "nvidia/cuda_runtime/include/cuda_fp16.h"),
            find_installed("nvidia-cuda-cccl-cu12", "nvidia/cuda_cccl/include"),
        )
    except BuildError as error:
        remedy = "Install CUDA 12's compiler with `pip install 'warpbuild[cuda12]'`."
        raise fail(error.problems[0].cause, remedy=remedy) from None


@functools.cache
def find_assembler() -> Installed:
    return find_installed("nvidia-nvjitlink", "nvidia/cu13/lib/libnvJitLink.so.13")


def assembles(ptx: bytes, processor: str, scratch: Path) -> bool:
    (file := scratch / "trial.ptx").write_bytes(ptx)
    worker = Path(__file__).with_name("ptx_worker.py")
    command = [sys.executable, "-I", "-S", str(worker), str(find_assembler().path), str(file)]
    try:
        run_tool(f"assembling PTX for {processor}", [*command, processor], scratch)
    except ToolFailure as failure:
        if failure.crashed:
            raise
        return False
    return True
