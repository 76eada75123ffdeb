"""The simulators: a kernel compiled for the host, which runtime/sim runs lane by lane."""

from __future__ import annotations

from ...model.targets import Target
from ...model.unit import Unit
from ..compiler import Compiler, Toolbox
from ..facts import Facts
from ..vendor import Vendor
from ..zig import find_zig
from .compiler import SimulatorClang, simulator_prefix

__all__ = ["Simulator"]


class Simulator(Vendor):
    name = "sim"
    words = ("WB_SIM", "__x86", "__aarch64")
    title = "host and simulators"
    sample_target = "sim32"

    def compiler(self, unit: Unit, toolbox: Toolbox) -> Compiler:
        return SimulatorClang(unit, toolbox)

    def default_compiler(self) -> str:
        return f"zig {find_zig().version}"

    def read(self, target: Target, code: bytes, log: str) -> Facts:
        from .reader import read_object  # slow to import, and a warm build does not need it

        return read_object(code)

    def stated_target(self, target: Target, machine: str) -> str:
        return machine

    def symbol_prefix(self, unit: Unit) -> str:
        return simulator_prefix(unit)
