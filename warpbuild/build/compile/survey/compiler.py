"""Runs the survey as one more compilation of a unit, so that it is cached and shared like one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

import msgspec

from ....base.paths import INCLUDE_DIR, PACKAGE_DIR
from ....base.process import ToolFailure
from ....base.text import decode, encode
from ....engine.cache import digest, folder_digest
from ....model.unit import Source, parameters
from ....vendors import RICHEST_DIALECT, vendor_of
from ....vendors.clang import CLANG_FLAGS, Clang
from ....vendors.compiler import Compiler, Toolbox, Workspace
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
_ENTRY = re.compile(r"^WB_ENTRY\(\d+, \d+\) void (\w+)\(.*\n(?:  .*\n)*?  (wb_v\d+::\w+)\(.*", re.M)
_UNUSED = re.compile(r"^(?:// .*|#define WB_[A-Z]+ 1|#define WB_ITEM_TABLE_WORDS .*)\n", re.M)


class Survey(Clang):
    """Targets share a survey as far as the user's code does not tell them apart."""

    only_reads = True

    def __init__(self, source: Source, toolbox: Toolbox, headers: Iterable[bytes]) -> None:
        super().__init__(source.unit, toolbox)
        self.purpose = f"reading the sizes of {source.unit.kernel.name} for {self.target.name}"
        self._path = source.path
        own = encode(source.text.partition("<wb/device.h>")[2])
        texts = [own, *headers, *map(encode, self.user_flags())]
        self.names_a_processor = any(map(names_a_processor, texts))
        self.names_a_target = any(map(names_a_target, texts))

    def own_flags(self) -> list[str]:
        real = self.target.real
        vendor = vendor_of(real) if self.names_a_target else RICHEST_DIALECT
        return [*vendor.clang_flags(real, self.names_a_processor), *_FLAGS]

    def identity(self) -> list[str]:
        return [*super().identity(), *(real.identity() if (real := self._real()) else ())]

    def what_it_compiles(self, source: Source) -> list[str]:
        unit = self.unit
        kinds = [p.source for v in unit.variants for p in parameters(unit.kernel, v.case)]
        blocks = [entry.block for entry in unit.entries]
        declared = [argument.declaration for argument in unit.kernel.arguments]
        return [self._text(source.text), repr((kinds, blocks, declared, self.names_a_target))]

    def own_files(self) -> str:
        code = (PACKAGE_DIR / name for name in ("build/compile/survey", "vendors"))
        return digest([folder_digest(one, "**/*.py") for one in code], folder_digest(INCLUDE_DIR))

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        original = decode(workspace.source.read_bytes(), "surrogateescape")
        surveyed = replace(workspace, source=workspace.source.with_name("wb_survey.cu"))
        surveyed.source.write_bytes(encode(self._text(original)))
        try:
            output, _ = self.compile(surveyed, "clang", "-S", "-emit-llvm")
            found = read_module(decode(output.read_bytes(), "surrogateescape"), self.unit)
        except (ToolFailure, LookupError) as failure:
            if isinstance(failure, ToolFailure) and failure.crashed:
                raise
            # Only the vendor's compiler takes this code, or its IR has a form that we do not know.
            real, vendor = self._real(), vendor_of(self.target)
            used = vendor.used_parameters(real.run(workspace)[0][0]) if real else None
            found = unread(self.unit, used)
        return [msgspec.msgpack.encode(found, enc_hook=str)], ""

    def _real(self) -> Compiler | None:
        """The vendor's own compiler, if its code can show what a branch on the processor left."""
        vendor = vendor_of(self.target)
        can_tell = self.names_a_processor and not self.unit.joins_items  # a table hides the tensors
        form = vendor.readable_form(self.target) if can_tell else None
        return vendor.compiler(replace(self.unit, target=form), self.toolbox) if form else None

    def user_flags(self) -> list[str]:
        return self.language_flags()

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
