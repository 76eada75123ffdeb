"""How a unit is compiled for a simulator."""

from __future__ import annotations

import re
from pathlib import Path

from ...base.symbols import rename_symbols
from ...base.text import decode, encode
from ...model.targets import Target
from ...model.unit import Source, Unit
from ..clang import CLANG_FLAGS, Clang
from ..compiler import Workspace
from ..zig import find_zig
from .instrument import instrument

__all__ = ["SimulatorClang", "simulator_prefix"]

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


def simulator_prefix(unit: Unit) -> str:
    return f"wb_{unit.target.identifier}_{len(unit.kernel.name)}{unit.kernel.name}_"


class SimulatorClang(Clang):
    def own_flags(self) -> list[str]:
        real = self.target.real
        real_flags = self.unit.kernel.flags[real.vendor] if self.target.stands_in else ()
        macros = [flag for flag in real_flags if re.match(r"-[DU]\w", flag)]
        if self.target.checked:
            return [*self._code_flags(), *_CHECK_FLAGS, *_LANGUAGE_FLAGS, *macros]
        unchecked = "-fno-sanitize=undefined"  # which zig turns on at -O0, without its runtime
        return [*find_zig().host_flags(self.toolbox.machine), *_LANGUAGE_FLAGS, unchecked, *macros]

    def least_driver(self, target: Target, code: bytes) -> str:
        return ""

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        if self.target.checked:
            output, log = self._compile_with_checks(workspace)
        else:
            # Zig would ask for this list itself, and cannot read it if a path has $ or \ in it.
            unused = ("-MD", "-MF", str(workspace.scratch / "unit.d"))
            output, log = self.compile(workspace, "c++", "-c", *unused)
        return [output.read_bytes()], log

    def what_it_compiles(self, source: Source) -> list[str]:
        return [source.without_target_name, "simulator"]

    def finish(self, code: bytes) -> bytes:
        return rename_symbols(code, self._rename)

    def _code_flags(self) -> list[str]:
        return [f"--target={self.toolbox.machine}-linux-gnu", "-fPIC", "-femulated-tls"]

    def _compile_with_checks(self, workspace: Workspace) -> tuple[Path, str]:
        output, log = self.compile(workspace, "clang", "-S", "-emit-llvm")
        module = output.with_suffix(".ll")
        entries = {entry.symbol for entry in self.unit.entries}
        module.write_bytes(encode(instrument(decode(output.read_bytes()), entries)))
        # Not optimised again: the checks take most of the time, and this compiles in a fraction.
        log += self.zig(workspace, "clang", *self._code_flags(), "-O0", "-c", module, "-o", output)
        return output, log

    def _rename(self, name: str, defined: bool) -> str:
        # Under one name, the linker would merge a 32-lane helper with its 64-lane twin.
        if defined:
            return simulator_prefix(self.unit) + name
        # `__shared__` is emulated thread-local storage, which the simulator serves per block.
        if name == "__emutls_get_address":
            return "wb_sim_shared"
        return "wb_sim_dynamic_shared" if name.startswith("__emutls_v.") else name
