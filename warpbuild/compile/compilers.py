"""Which compiler takes a unit."""

from __future__ import annotations

from ..plan import Unit
from .amd import AmdRocmHip, AmdSystemClang, AmdZig
from .base import Compiler
from .nvidia import NVRTC_NAMES, Nvcc, Nvrtc
from .simulator import SimulatorClang

__all__ = ["compiler_for"]


def compiler_for(unit: Unit, machine: str) -> Compiler:
    chosen = unit.kernel.toolchain
    own_clang = AmdRocmHip if chosen.hip == "rocm" else AmdSystemClang
    compilers: dict[str, type[Compiler]] = {
        "nvidia": Nvrtc if chosen.nvidia in NVRTC_NAMES else Nvcc,
        "amd": AmdZig if chosen.amd == "zig" else own_clang,
        "sim": SimulatorClang,
    }
    return compilers[unit.target.vendor](unit, machine)
