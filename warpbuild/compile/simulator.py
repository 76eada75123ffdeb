"""How a unit is compiled for a simulator."""

from __future__ import annotations

import re

from ..plan import Unit
from ..symbols import rename_symbols
from ..targets import Target
from ..toolchains import find_zig
from .base import CLANG_FLAGS, Clang, Workspace

__all__ = ["SimulatorClang", "simulator_prefix"]


def simulator_prefix(unit: Unit) -> str:
    return f"wb_{unit.target.identifier}_{len(unit.kernel.name)}{unit.kernel.name}_"


class SimulatorClang(Clang):
    def own_flags(self) -> list[str]:
        real_flags = (
            self.unit.kernel.flags[self.target.real.vendor] if self.target.stands_in else ()
        )
        return [
            *(flag for flag in real_flags if re.match(r"-[DU]\w", flag)),
            *find_zig().host_flags(self.machine),
            *("-x", "c++", "-fno-exceptions", "-fno-rtti", "-fdeclspec", "-fno-finite-loops"),
            *("-femulated-tls", "-ffp-contract=off", "-fno-threadsafe-statics", *CLANG_FLAGS),
        ]

    def least_driver(self, target: Target) -> str:
        return ""

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        output, log = self.compile(workspace, "c++", "-c")
        return [rename_symbols(output.read_bytes(), self._rename)], log

    def _rename(self, name: str, defined: bool) -> str:
        # Under one name, the linker would merge a 32-lane helper with its 64-lane twin.
        if defined:
            return simulator_prefix(self.unit) + name
        # `__shared__` is emulated thread-local storage, which the simulator serves per block.
        if name == "__emutls_get_address":
            return "wb_sim_shared"
        return "wb_sim_dynamic_shared" if name.startswith("__emutls_v.") else name
