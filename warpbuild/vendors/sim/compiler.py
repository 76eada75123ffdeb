"""How a unit is compiled for a simulator."""

from __future__ import annotations

import re
from pathlib import Path

from ...base.process import WORKING_FOLDER
from ...base.symbols import rename_symbols
from ...base.text import decode, encode
from ...engine.cache import digest
from ...model.unit import Imitation, Source, Unit, simulator_prefix
from ..clang import CLANG_FLAGS, Clang
from ..compiler import Toolbox, Workspace
from ..vendor import Vendor
from ..zig import find_zig, without_stripping
from .instrument import instrument
from .regions import Regions
from .stand_in import imitate

__all__ = ["SimulatorClang", "SimulatorPreprocessor"]

_LANGUAGE_FLAGS = (
    *("-x", "c++", "-fno-exceptions", "-fno-rtti", "-fdeclspec", "-fno-finite-loops"),
    *("-femulated-tls", "-ffp-contract=off", "-fno-threadsafe-statics", "-fstack-clash-protection"),
    *("-Xclang", "-mlong-double-64"),  # no GPU has anything wider
    *CLANG_FLAGS,
)
_SANITIZERS = "shift-exponent,integer-divide-by-zero,local-bounds,return,unreachable"
_CHECK_FLAGS = (
    *("-O1", "-DNDEBUG", "-fvisibility=hidden"),
    # Every instruction keeps a line, and the whole chain of calls that leads to it.
    *("-gline-tables-only", "-fdebug-compilation-dir=."),
    *("-mllvm", "-pick-merged-source-locations", "-mllvm", "-inline-threshold=20000"),
    # As on a GPU, so that calls in two branches are never merged into one.
    "-fconvergent-functions",
    # Or a __shared__ variable that nothing writes would read as zero.
    "-fkeep-persistent-storage-variables",
    *(f"-fsanitize={_SANITIZERS}", f"-fno-sanitize-trap={_SANITIZERS}"),
    *("-fsanitize-minimal-runtime", "-fno-sanitize-recover=all", "-fno-sanitize-merge"),
)
# The end of a variable's life would count as a run of the line on which its scope ends.
_AS_WRITTEN = ("-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers")
_MARKER = re.compile(r'^# \d+ "(.*)".*\n', re.MULTILINE)


class SimulatorClang(Clang):
    debug_flags = ("-O0", "-g", "-fdebug-compilation-dir=.")

    def __init__(self, unit: Unit, toolbox: Toolbox, imitated: Vendor | None) -> None:
        super().__init__(unit, toolbox)
        self._imitated = imitated  # the vendor of the GPU that it stands in for
        self._entries = {entry.symbol for entry in unit.entries}

    def own_flags(self) -> list[str]:
        real = self.unit.kernel.flags[self.target.real.vendor] if self._imitated else ()
        macros = [flag for flag in self.language_flags() if flag in real]
        if self.target.checked:
            return [*self._code_flags(), *_CHECK_FLAGS, *_LANGUAGE_FLAGS, *macros]
        unchecked = "-fno-sanitize=undefined"  # which zig turns on at -O0, without its runtime
        host = find_zig().host_flags(self.toolbox.machine)
        host = without_stripping(host) if self.unit.kernel.debug else host
        return [*host, *_LANGUAGE_FLAGS, unchecked, *macros]

    def compile(self, workspace: Workspace, *command: str) -> tuple[Path, str]:
        if self._imitated and self.unit.imitation is not Imitation.NONE:
            imitate(self._imitated, self.unit, workspace, self.zig)
        return super().compile(workspace, *command)

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        if self.target.checked:
            output, log = self._compile_with_checks(workspace)
        else:
            # Zig would ask for this list itself, and cannot read it if a path has $ or \ in it.
            unused = ("-MD", "-MF", str(workspace.scratch / "unit.d"))
            output, log = self.compile(workspace, "c++", "-c", *unused)
        return [output.read_bytes()], log

    def what_it_compiles(self, source: Source) -> list[str]:
        unit, parts = self.unit, [source.without_target_name, "simulator"]
        if self._imitated and unit.imitation is not Imitation.NONE:
            parts += [unit.imitation.name]
            parts += self._imitated.macro_flags(unit.target.real, unit.kernel.toolchain)
        return parts

    def finish(self, code: bytes) -> bytes:
        return rename_symbols(code, self._rename)

    def _code_flags(self) -> list[str]:
        return [f"--target={self.toolbox.machine}-linux-gnu", "-fPIC", "-femulated-tls"]

    def _compile_with_checks(self, workspace: Workspace) -> tuple[Path, str]:
        to_ir = ("clang", "-S", "-emit-llvm")
        output, log = self.compile(workspace, *to_ir, *_AS_WRITTEN)
        module, regions = output.with_suffix(".ll"), Regions()
        module.write_bytes(encode(regions.marked(decode(output.read_bytes()))))
        log += self.zig(workspace, *to_ir, *self.flags, "-w", "-x", "ir", module, "-o", output)
        checked = instrument(decode(output.read_bytes()), self._entries)
        module.write_bytes(encode(regions.recorded(checked)))
        # Not optimised again: the checks take most of the time, and this compiles in a fraction.
        log += self.zig(workspace, "clang", *self._code_flags(), "-O0", "-c", module, "-o", output)
        return output, log

    def _rename(self, name: str, defined: bool) -> str:
        # Under one name, the linker would merge a 32-lane helper with its 64-lane twin.
        if defined:
            first = self.unit.first_variant  # each part of a unit has its own helpers too
            part = f"{first}_" if first and name not in self._entries else ""
            return simulator_prefix(self.unit.kernel.name, self.target) + part + name
        # `__shared__` is emulated thread-local storage, which the simulator serves per block.
        if name == "__emutls_get_address":
            return "wb_sim_shared"
        return "wb_sim_dynamic_shared" if name.startswith("__emutls_v.") else name


class SimulatorPreprocessor(SimulatorClang):
    """Gives a digest of the user's code and the tiles' layout, as the preprocessor leaves them."""

    only_reads = True

    def what_it_compiles(self, source: Source) -> list[str]:
        return [*super().what_it_compiles(source), "preprocessed"]

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        output, _ = self.compile(workspace, "clang", "-E")
        _, *parts = _MARKER.split(decode(output.read_bytes(), "surrogateescape"))
        pieces = zip(parts[::2], parts[1::2], strict=True)
        own = (
            text
            for file, text in pieces
            if not file.startswith(WORKING_FOLDER) or file.endswith("wb/matrix/layout.h")
        )
        return [digest(encode(" ".join("".join(own).split()))).encode()], ""
