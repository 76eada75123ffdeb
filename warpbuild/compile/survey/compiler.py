"""Runs the survey as one more compilation of a unit, so that it is cached and shared like one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

import msgspec

from ...engine.cache import digest, folder_digest
from ...paths import INCLUDE_DIR, PACKAGE_DIR
from ...plan import parameters
from ...render import Source
from ...targets import Target
from ...toolchains.process import ToolFailure
from ..base import CLANG_FLAGS, Clang, Compiler, Workspace
from ..compilers import compiler_for
from .findings import Findings
from .module import PREFIX, read_module, unread
from .target_words import names_a_processor, names_a_target

__all__ = ["Survey", "read_findings"]

# These rewrite arithmetic, merge the branches that guard it, or only take time.
_SKIPPED_PASSES = (
    "simplifycfg,instcombine,libcalls-shrinkwrap,reassociate,loop-simplifycfg,loop-instsimplify,"
    "licm,loop-rotate,simple-loop-unswitch,loop-idiom,indvars,loop-unroll-full,bdce,float2int,"
    "loop-distribute,loop-vectorize,loop-load-elim,vector-combine,loop-unroll,loop-sink,"
    "div-rem-pairs,tailcallelim,amdgpu-promote-alloca-to-vector,amdgpu-attributor,"
    "infer-address-spaces,loop-simplify,lcssa,loop-deletion"
)
_FLAGS = (
    *("-O1", "-w", "-DNDEBUG", "-fdeclspec", "-fno-exceptions", "-fno-discard-value-names"),
    *("-gline-tables-only", "-fdebug-compilation-dir=.", *CLANG_FLAGS),
    *("-mllvm", "-inline-threshold=1000000", "-mllvm", f"-opt-disable={_SKIPPED_PASSES}"),
)
_LANGUAGE_FLAG = re.compile(r"-[DU]\w|--(?:un)?define-macro=|--?std=")
_ENTRY = re.compile(
    r"^WB_ENTRY\(\d+, \d+\) void (\w+)\(.*\n(?:  wb::detail::.*\n)?  (wb_v\d+::\w+)\(.*", re.M
)
_UNUSED = re.compile(r"^(?:// .*|#define WB_(?:NVIDIA|AMD|SIM) 1)\n", re.M)


class Survey(Clang):
    """Targets share a survey as far as the user's code does not tell them apart."""

    def __init__(self, source: Source, machine: str, headers: Iterable[bytes]) -> None:
        super().__init__(source.unit, machine)
        self.purpose = f"reading the sizes of {source.unit.kernel.name} for {self.target.name}"
        self._path = source.path
        own = source.text.partition("<wb/device.h>")[2].encode("utf-8", "surrogateescape")
        texts = [own, *headers, *(flag.encode(errors="replace") for flag in self.user_flags())]
        self.names_a_processor = any(map(names_a_processor, texts))
        self.names_a_target = any(map(names_a_target, texts))

    def own_flags(self) -> list[str]:
        processor = self.target.processor
        if self._vendor == "amd":
            # Any processor of that width will do, unless the code asks which it is.
            name = {32: "gfx1100", 64: "gfx942"}[self.target.warp_size]
            name = self.target.name if self.names_a_processor else name
            device = [f"--offload-arch={name}", "--offload-device-only", "--no-gpu-bundle-output"]
            return ["-x", "hip", *device, "-nogpulib", "-nogpuinc", "-DWB_AMD", *_FLAGS]
        flags = ["-x", "c++", "--target=nvptx64", f"-DWB_{self._vendor.upper()}", *_FLAGS]
        if self._vendor == "nvidia" and self.names_a_processor:
            flags += _architecture_macros(processor.capability * 10, self.target.suffix)
        return flags

    def identity(self) -> list[str]:
        return [*super().identity(), *(self._real().identity() if self._asks_for_ptx else ())]

    def what_it_compiles(self, source: Source) -> list[str]:
        unit = self.unit
        kinds = [p.source for v in unit.variants for p in parameters(unit.kernel, v.case)]
        blocks = [entry.block for entry in unit.entries]
        declared = [argument.declaration for argument in unit.kernel.arguments]
        return [self._text(source.text), repr((kinds, blocks, declared, self.names_a_target))]

    def own_files(self) -> str:
        return digest(folder_digest(PACKAGE_DIR / "compile", "**/*.py"), folder_digest(INCLUDE_DIR))

    def least_driver(self, target: Target, code: bytes) -> str:
        return ""

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        original = workspace.source.read_text("utf-8", "surrogateescape")
        surveyed = replace(workspace, source=workspace.source.with_name("wb_survey.cu"))
        surveyed.source.write_text(self._text(original), "utf-8", "surrogateescape")
        try:
            output, _ = self.compile(surveyed, "clang", "-S", "-emit-llvm")
            found = read_module(output.read_text("utf-8", "surrogateescape"), self.unit)
        except (ToolFailure, LookupError) as failure:
            if isinstance(failure, ToolFailure) and failure.crashed:
                raise
            # Only the vendor's compiler takes this code, or its IR has a form that we do not know.
            ptx = self._real().run(workspace)[0][0].decode() if self._asks_for_ptx else ""
            found = unread(self.unit, ptx)
        return [msgspec.msgpack.encode(found, enc_hook=str)], ""

    @property
    def _vendor(self) -> str:
        """Code that names no target is read as NVIDIA's, whose dialect has the most intrinsics."""
        return self.target.vendor if self.names_a_target else "nvidia"

    @property
    def _asks_for_ptx(self) -> bool:
        return self.target.vendor == "nvidia" and self.names_a_processor

    def _real(self) -> Compiler:
        target = replace(self.target, is_ptx=True, with_ptx=False)
        return compiler_for(replace(self.unit, target=target), self.machine)

    def user_flags(self) -> list[str]:
        vendors = dict.fromkeys((self.target.vendor, self.target.real.vendor))
        flags = [flag for vendor in vendors for flag in self.unit.kernel.flags[vendor]]
        return list(filter(_LANGUAGE_FLAG.match, flags))

    def _text(self, rendered: str) -> str:
        """The unit with the survey's header and entries, and without its target's name."""
        counts = {
            entry.symbol: len(parameters(self.unit.kernel, variant.case))
            for variant in self.unit.variants
            for entry in variant.entries
        }

        def entry(match: re.Match[str]) -> str:
            inputs = (f"wb_survey_parameter{{{index}}}" for index in range(counts[match[1]]))
            return f"WB_SURVEYED void {PREFIX}{match[1]}() {{ {match[2]}({', '.join(inputs)});"

        preamble, _, rest = rendered.replace(self._path, "src/device/").partition("<wb/device.h>")
        return f"{_UNUSED.sub('', preamble)}<wb/survey.h>{_ENTRY.sub(entry, rest)}"


def read_findings(code: bytes) -> dict[str, Findings]:
    """By the entry's symbol."""
    return msgspec.msgpack.decode(code, type=dict[str, Findings])


def _architecture_macros(number: int, suffix: str) -> list[str]:
    macros = [f"__CUDA_ARCH__={number}", f"__CUDA_ARCH_LIST__={number}"]
    if suffix:
        macros.append(f"__CUDA_ARCH_FAMILY_SPECIFIC__={number}")
    if suffix == "a":
        macros += [f"__CUDA_ARCH_SPECIFIC__={number}", f"__CUDA_ARCH_FEAT_SM{number // 10}_ALL"]
    return [f"-D{macro}" for macro in macros]
