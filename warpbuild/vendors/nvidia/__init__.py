"""NVIDIA: cubins and PTX, from NVRTC or the user's nvcc."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ...base.text import decode
from ...model.spec.keys import ToolchainKeys
from ...model.targets import Target
from ...model.unit import Unit
from ..compiler import Compiler, Toolbox
from ..facts import Facts
from ..listing import Instruction, Usage
from ..vendor import Vendor
from . import listing
from .compilers import NVRTC_NAMES, Nvcc, Nvrtc
from .fatbin import Fatbin
from .libraries import find_cuda
from .toolkit import find_nvcc
from .versions import remedy_for_target

__all__ = ["Nvidia"]

_CUPY_CONFLICT = """\
CuPy for CUDA 12 loads the newest NVRTC that pip installed, which is warpbuild's CUDA 13.
  CuPy then cannot compile for cards before sm_75, and its code needs driver 580.
  Give warpbuild an environment of its own, as pipx does. Built packages do not need it."""


class Nvidia(Vendor):
    name = "nvidia"
    words = ("WB_NVIDIA", "__CUDA", "__NVCC", "__NVPTX")
    processor_words = (
        "__CUDA_ARCH",
        "NV_IF_",
        "NV_DISPATCH_",
        "NV_TARGET_",
        "ARCH__",
        "nv::target",
        "CUB_PTX_",
        "_CCCL_PTX_",
    )
    compiler_words = ("__has_builtin", "__clang", "__GNUC")
    title = "NVIDIA"
    sample_target = "sm_90"
    container = Fatbin()

    def compiler(self, unit: Unit, toolbox: Toolbox) -> Compiler:
        return (Nvrtc if unit.kernel.toolchain.nvidia in NVRTC_NAMES else Nvcc)(unit, toolbox)

    def default_compiler(self) -> str:
        return f"NVRTC {find_cuda().nvrtc.version}"

    def own_compiler(self, toolchain: ToolchainKeys) -> list[str] | None:
        return None if toolchain.nvidia in NVRTC_NAMES else find_nvcc(toolchain.nvidia).identity

    def conflicts(self) -> list[str]:
        from importlib.metadata import distributions

        return [_CUPY_CONFLICT] if any(distributions(name="cupy-cuda12x")) else []

    def remedy(self, message: str, target: Target) -> str:
        return remedy_for_target(target) if re.search("gpu.architecture", message) else ""

    def clang_flags(self, target: Target, names_a_processor: bool) -> list[str]:
        number = target.processor.capability * 10
        macros = [f"__CUDA_ARCH__={number}", f"__CUDA_ARCH_LIST__={number}"]
        if target.suffix:
            macros.append(f"__CUDA_ARCH_FAMILY_SPECIFIC__={number}")
        if target.suffix == "a":
            macros.append(f"__CUDA_ARCH_SPECIFIC__={number}")
            macros.append(f"__CUDA_ARCH_FEAT_SM{number // 10}_ALL")
        own = [f"-D{macro}" for macro in macros] if names_a_processor else []
        return [*super().clang_flags(target, names_a_processor), *own]

    def version_flags(self, toolchain: ToolchainKeys) -> list[str]:
        if toolchain.nvidia in NVRTC_NAMES:
            version = NVRTC_NAMES[toolchain.nvidia]().nvrtc.version
        else:
            version = find_nvcc(toolchain.nvidia).version
        major, minor = map(int, version.split(".")[:2])
        macros = (f"__CUDACC_VER_MAJOR__={major}", f"__CUDACC_VER_MINOR__={minor}", "__NVCC__")
        return ["-U__clang__", *(f"-D{macro}" for macro in macros)]

    def macro_flags(self, target: Target, toolchain: ToolchainKeys) -> list[str]:
        own = [*self.version_flags(toolchain), "-U__NVPTX__", "-D__CUDACC__"]
        own += ["-U__NVCC__", "-D__CUDACC_RTC__"] if toolchain.nvidia in NVRTC_NAMES else []
        return [*super().macro_flags(target, toolchain), *own]

    def readable_form(self, target: Target) -> Target | None:
        return Target(target.processor, target.suffix, is_ptx=True)

    def used_parameters(self, code: bytes) -> set[tuple[str, int]]:
        found = re.findall(rb"(?:\[|, )(\w+)_param_(\d+)", code)
        return {(symbol.decode(), int(number)) for symbol, number in found}

    def read(self, target: Target, code: bytes, log: str) -> Facts:
        from .reader import read_cubin, read_ptx  # slow to import, and a warm build needs neither

        return read_ptx(code) if target.is_ptx else read_cubin(code, log)

    def stated_target(self, target: Target, machine: str) -> str:
        return target.name if target.is_ptx else target.processor.name

    def usage(
        self, target: Target, code: bytes, log: str, threads: Mapping[str, int]
    ) -> dict[str, Usage]:
        found = super().usage(target, code, log, threads)
        for symbol, one in self.read(target, code, log).functions.items():
            if symbol in threads and one.registers is not None:
                used = one.registers, one.shared_bytes or 0
                warps = listing.resident_warps(target.processor, *used, threads[symbol])
                found[symbol] = Usage(*used, one.spill_bytes, warps)
        return found

    def assembly(self, target: Target, code: bytes) -> dict[str, list[Instruction]]:
        return (
            listing.ptx_instructions(decode(code))
            if target.is_ptx
            else listing.sass_instructions(code)
        )

    def selection_fields(self, target: Target) -> dict[str, object]:
        return {
            "capability": target.processor.capability,
            "suffix": target.suffix and f"'{target.suffix}'",
            "ptx": target.is_ptx,
            "tegra": target.processor.tegra,
        }
