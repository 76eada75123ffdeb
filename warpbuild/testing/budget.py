"""Keeps a test short, by counting the work that its calls would take."""

from __future__ import annotations

import math
from collections.abc import Iterable

from .calls import Call
from .library import Library
from .planner import Planner

__all__ = ["CHEAP", "Allowance", "within_budget"]

CHEAP = 16_000  # the most that a call may cost to run in every order of threads
_OVERHEAD = 1_000  # of any run
_BUDGET = 400_000  # for each group of calls, on each machine
_VARIANTS_PER_BUDGET = 4
_WORK_PER_STAGE = 30_000_000  # as the simulators count it, which takes about a second


def within_budget(calls: Iterable[Call], planner: Planner, share: float = 1) -> list[Call]:
    """The cheapest of them. A kernel with more variants gets more."""
    left = share * _BUDGET * (1 + (_variant_count(planner) - 1) / _VARIANTS_PER_BUDGET)
    kept = []
    for call in sorted({call.key: call for call in calls}.values(), key=planner.cost):
        cost = planner.cost(call)
        left -= (cost + _OVERHEAD) * (3 if cost <= CHEAP else 2)
        if left < 0:
            break
        kept.append(call)
    return kept


class Allowance:
    """Ends a stage early for a kernel whose threads do far more than the budget assumes."""

    def __init__(self, library: Library, planner: Planner, share: float = 1) -> None:
        self._work = library.package._native._simulated_work
        self._end = self._work() + share * _WORK_PER_STAGE * math.sqrt(_variant_count(planner))

    @property
    def is_spent(self) -> bool:
        return bool(self._work() > self._end)


def _variant_count(planner: Planner) -> int:
    return max([1, *(len(machine.variants) for machine in planner.machines.values())])
