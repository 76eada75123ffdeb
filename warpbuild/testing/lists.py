"""Passes several items of unlike sizes in one call of a kernel that takes lists."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .arrays import Data
from .budget import CHEAP
from .call_check import CallCheck, Observation
from .calls import Call, Purpose
from .compare import Comparison
from .hints import Hints
from .machines import Fault
from .planner import Planner

__all__ = ["check_items", "groups_of_items"]

_MOST_ITEMS, _MOST_GROUPS = 5, 12


def groups_of_items(passed: Sequence[Call], planner: Planner) -> Iterator[list[Call]]:
    """Calls of one item each, which differ only in what the items of one call may differ in."""
    groups = defaultdict[str, list[Call]](list)
    for call in passed:
        is_plain = call.purpose is Purpose.USUAL and not (call.variant or call.flavour.name)
        if call.kernel.lists and is_plain and planner.cost(call) <= CHEAP:
            groups[call.with_values(dict.fromkeys(call.kernel.item_dimensions, 0)).key].append(call)
    for group in sorted(groups.values(), key=len, reverse=True)[:_MOST_GROUPS]:
        spread = group[:: -max(1, len(group) // _MOST_ITEMS)][:_MOST_ITEMS]
        yield spread if len(spread) > 1 else spread * 2


def check_items(calls: Sequence[Call], check: CallCheck, planner: Planner, hints: Hints) -> None:
    """The order of the items must not matter, since a GPU runs them at the same time."""
    found = [data for call in calls if (data := check.data_for(call))]
    lists = {tensor.name for tensor in calls[0].kernel.lists}
    shared = {n: array for data in found[:1] for n, array in data.inputs.items() if n not in lists}
    items = [Data(data.call, {**data.inputs, **shared}) for data in found]
    routes = {
        name: route
        for name, route in planner.routes(calls[0]).items()
        if all(name in planner.routes(call) for call in calls)
    }
    seen = [Observation(data, routes) for data in items]
    try:
        for name, route in routes.items() if items else ():
            machine = planner.machines[name]
            forward = machine.run(items, route.variant)
            backward = reversed(machine.run(items[::-1], route.variant))
            for one, result, other in zip(seen, forward, backward, strict=True):
                one.results[name], comparison = result, Comparison(one.data, hints)
                turned = replace(other, source="with the items reversed")
                if difference := comparison.difference(result, turned, hints.depends_on_order):
                    remedy = "Use an atomic for a tensor that all items write."
                    raise Fault(
                        "the result depends on the order of the items", difference, remedy, name
                    )
        # A reference knows of one item, and so nothing of what they all add to.
        is_apart = all(t.is_list or t.role in ("in", "scratch") for t in calls[0].kernel.tensors)
        for one in seen:
            check.compare(one, (), with_reference=is_apart)
    except Fault as fault:
        sizes = [[call.values[n] for n in call.kernel.item_dimensions] for call in calls]
        fault.details += f"\nThe lists had {len(calls)} items, with the sizes {sizes}."
        raise
