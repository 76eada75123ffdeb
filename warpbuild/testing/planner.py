"""Asks the library's dispatcher what a call would do on each machine, and what it would cost."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from .calls import Call
from .machines import Machine, Refusal
from .space import Space

__all__ = ["Planner", "Route", "case_of"]

_MOST_BYTES = 1 << 30  # of a tensor whose sizes the template or its test file demands


class Route(NamedTuple):
    """What the dispatcher does with a call on one machine."""

    variant: str
    warp_size: int
    steps: tuple[tuple[str, bool], ...]  # each that is launched, and whether it has shared memory


class _Planned(NamedTuple):
    routes: dict[str, Route]
    refusals: dict[str, str]  # by machine, the reason
    threads: int = 0  # of all launches
    blocks: int = 0  # of the first


def case_of(variant: str) -> str:
    return variant.partition(" ")[0].removeprefix("case=") if variant.startswith("case=") else ""


class Planner:
    def __init__(self, machines: Mapping[str, Machine], space: Space) -> None:
        self.machines = machines
        self._space = space
        self._simulates = any(machine.is_simulator for machine in machines.values())
        self._plans: dict[str, _Planned] = {}
        self.first_refusals: dict[str, str] = {}  # by machine

    def routes(self, call: Call) -> dict[str, Route]:
        """For each machine that accepts the call."""
        return self._planned(call).routes

    def course(self, call: Call) -> object:
        """What an accepted call has in common with those that run the same algorithm."""
        route = next(iter(self.routes(call).values()))
        switches = tuple(map(str, call.switches))
        return case_of(route.variant), route.steps, switches, call.absent, call.multiprocessors

    def refusals(self, call: Call) -> dict[str, str]:
        return self._planned(call).refusals

    def threads(self, call: Call) -> int:
        return self._planned(call).threads

    def blocks(self, call: Call) -> int:
        return self._planned(call).blocks

    def cost(self, call: Call) -> int:
        """Of one run, in simulated threads. Counted and not timed, so that a seed repeats."""
        return self.threads(call) + call.size // 2

    def _planned(self, call: Call) -> _Planned:
        if call.plan_key not in self._plans:
            self._plans[call.plan_key] = self._plan(self._space.as_the_kernel_sees(call))
        return self._plans[call.plan_key]

    def _plan(self, call: Call) -> _Planned:
        refusals: dict[str, str] = {}
        routes: dict[str, Route] = {}
        most_bytes = max((slot.span * slot.dtype.size for slot in call.slots or ()), default=0)
        if call.slots is None or most_bytes > _MOST_BYTES:
            return _Planned(routes, refusals)
        threads = blocks = 0
        arguments: dict[bool, dict[str, object]] = {}
        for name, machine in self.machines.items():
            if machine.is_simulator not in arguments:
                arguments[machine.is_simulator] = machine.blank_arguments(call)
            try:
                plan = machine.plan(call, arguments[machine.is_simulator])
            except Refusal as refusal:
                if name not in self.first_refusals:
                    self.first_refusals[name] = f"It refused {call}:\n{refusal}"
                refusals[name] = str(refusal).removeprefix(f"{call.kernel.name}: ")
                continue
            # How often a step repeats is no part of a route: every size might make a new one.
            steps = dict.fromkeys((it.step, it.shared_bytes > 0) for it in plan.launches)
            routes[name] = Route(plan.variant, plan.warp_size, tuple(steps))
            if machine.is_simulator or not self._simulates:
                launched = sum(math.prod((*it.grid, *it.block)) for it in plan.launches)
                threads = max(threads, launched)
                blocks = max([blocks, *(math.prod(launch.grid) for launch in plan.launches[:1])])
        return _Planned(routes, refusals, threads, blocks)
