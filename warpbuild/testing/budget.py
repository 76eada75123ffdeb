"""Keeps a test short, by counting the work that its calls would take."""

from __future__ import annotations

from collections.abc import Iterable

from .calls import Call
from .planner import Planner

__all__ = ["CHEAP", "within_budget"]

CHEAP = 16_000  # the most that a call may cost to run in every order of threads
_OVERHEAD = 1_000  # of any run
_BUDGET = 400_000  # for each group of calls, on each machine
_VARIANTS_PER_BUDGET = 6


def within_budget(calls: Iterable[Call], planner: Planner, share: float = 1) -> list[Call]:
    """The cheapest of them. A kernel with more variants gets more."""
    variants = max((len(machine.variants) for machine in planner.machines.values()), default=1)
    left = share * _BUDGET * (1 + (variants - 1) / _VARIANTS_PER_BUDGET)
    kept = []
    for call in sorted({call.key: call for call in calls}.values(), key=planner.cost):
        cost = planner.cost(call)
        left -= (cost + _OVERHEAD) * (3 if cost <= CHEAP else 1)
        if left < 0:
            break
        kept.append(call)
    return kept
