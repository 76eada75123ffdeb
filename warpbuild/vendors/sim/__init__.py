"""The simulators: a kernel compiled for the host, which runtime/sim runs lane by lane."""

from __future__ import annotations

from collections.abc import Iterable

from ...model.targets import Target
from ...model.unit import Unit, simulator_prefix
from ..compiler import Compiler, Toolbox
from ..facts import Facts
from ..vendor import Vendor
from ..zig import find_zig
from .compiler import SimulatorClang, SimulatorPreprocessor

__all__ = ["Simulator"]


class Simulator(Vendor):
    name = "sim"
    words = ("WB_SIM", "__x86", "__aarch64")
    title = "host and simulators"
    sample_target = "sim32"

    def __init__(self, others: Iterable[Vendor]) -> None:
        self._others = {vendor.name: vendor for vendor in others}

    def compiler(self, unit: Unit, toolbox: Toolbox) -> Compiler:
        return SimulatorClang(unit, toolbox, self._others.get(unit.target.real.vendor))

    def preprocessor(self, unit: Unit, toolbox: Toolbox) -> Compiler:
        return SimulatorPreprocessor(unit, toolbox, self._others.get(unit.target.real.vendor))

    def default_compiler(self) -> str:
        return f"zig {find_zig().version}"

    def read(self, target: Target, code: bytes, log: str) -> Facts:
        from .reader import read_object  # slow to import, and a warm build does not need it

        return read_object(code)

    def stated_target(self, target: Target, machine: str) -> str:
        return machine

    def symbol_prefix(self, unit: Unit) -> str:
        return simulator_prefix(unit.kernel.name, unit.target)
