"""Passes one tensor as both an input and an output, wherever the dispatcher allows that."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..model.spec import Tensor
from .arrays import Data
from .budget import CHEAP, within_budget
from .call_check import CallCheck
from .calls import Call, Purpose
from .compare import Comparison, Result
from .hints import Hints
from .machines import FORWARD, REVERSE, Fault, Machine, Trial
from .planner import Planner
from .sizes import Sizes
from .trials import shuffled

__all__ = ["InPlaceCheck"]

_SQUARE_SIZES = (1, 3, 33, 65, 257, 1025)
_CALLS_PER_ROUTE = 4
_SHARE_OF_BUDGET = 0.25  # for each pair of tensors


class InPlaceCheck:
    def __init__(self, check: CallCheck, planner: Planner, hints: Hints, seed: int) -> None:
        self._check = check
        self._planner = planner
        self._hints = hints
        self._seed = seed

    def calls(
        self, passed: Sequence[Call], sizes: Sizes, names: Sequence[str]
    ) -> Iterator[list[Call]]:
        """For each pair. `passed` have separate tensors, and `names` are those of their sizes."""
        usual = [call for call in passed if call.purpose is Purpose.USUAL and call.size]
        tensors = [t for t in usual[0].kernel.tensors if t.role != "scratch"] if usual else []
        for read, written in itertools.product(tensors, tensors):
            if read.role != "in" or written.role == "in" or len(read.shape) != len(written.shape):
                continue
            # Shapes may also agree by chance, as in the transpose of a square.
            extents = (extent.dependencies() for extent in (*read.shape, *written.shape))
            own = [name for name in dict.fromkeys(itertools.chain(*extents)) if name in names]
            bases = {self._planner.course(call): call for call in reversed(usual)}.values()
            squares = (sizes.near(base, own, n) for base in bases for n in _SQUARE_SIZES if own)
            cheap = (c for c in (*usual, *squares) if c and c.size <= 64 * CHEAP)
            yield self._spread([c for c in cheap if _can_share(c, read, written)], read, written)

    def _spread(self, calls: Sequence[Call], read: Tensor, written: Tensor) -> list[Call]:
        """From the smallest up, with a few of very different sizes for each route."""
        by_route = defaultdict[object, dict[int, Call]](dict)
        for call in calls:
            by_route[self._planner.course(call)].setdefault(call.size.bit_length(), call)
        chosen = []
        for by_size in by_route.values():
            rising = [by_size[size] for size in sorted(by_size)]
            rising = [c for c in rising if self._planner.cost(c) <= CHEAP] or rising[:1]
            chosen += rising[:: -max(1, len(rising) // _CALLS_PER_ROUTE)]
        shared = (replace(call, in_place=(read.name, written.name)) for call in chosen)
        return within_budget(filter(self._planner.routes, shared), self._planner, _SHARE_OF_BUDGET)

    def test(self, call: Call) -> None:
        assert call.in_place
        read, written = call.in_place
        apart = replace(call, in_place=None)
        routes = self._planner.routes(call)
        pair = (tensor for tensor in call.kernel.tensors if tensor.name in call.in_place)
        if not routes or not _can_share(call, *pair) or not (data := self._check.data_for(apart)):
            return
        if written in data.inputs:
            same = data.inputs[read].view(data.inputs[written].dtype)
            data = Data(apart, {**data.inputs, written: same})
        for name, route in routes.items():
            machine = self._planner.machines[name]
            try:
                expected = machine.run([data], route.variant)[0]
            except Fault:
                return  # one tensor's data may not suit the other
            try:
                self._compare(machine, route.variant, Data(call, data.inputs), expected)
            except Fault as fault:
                cause = f"the result is wrong if '{written}' is the same tensor as '{read}'"
                details = "\n".join(filter(None, (fault.cause, fault.details)))
                remedy = (
                    f"Declare '{read}' or '{written}' `restrict`, so that such a call is refused."
                )
                raise Fault(cause, details, remedy, name) from None

    def _compare(self, machine: Machine, variant: str, data: Data, expected: Result) -> None:
        assert data.call.in_place
        written, hints = data.call.in_place[1], self._hints
        for order in (FORWARD, REVERSE, shuffled(self._seed))[: 3 if machine.is_simulator else 1]:
            result = machine.run([data], variant, Trial(order))[0]
            if written in hints.partly_written:  # the rest still holds the input
                where = expected.unwritten(written)
                np.copyto(result.outputs[written], expected.outputs[written], where=where)
            pair = (
                replace(expected, source="with separate tensors"),
                replace(result, source="in place"),
            )
            if difference := Comparison(data, hints).difference(*pair, hints.depends_on_order):
                raise Fault(difference)


def _can_share(call: Call, read: Tensor, written: Tensor) -> bool:
    """Only a quick look: the dispatcher has the last word."""
    views = [
        (slot.shape, slot.strides, slot.offset, slot.dtype.size)
        for slot in call.slots or ()
        if slot.tensor.name in (read.name, written.name) and slot.span > slot.offset
    ]
    return len(views) == 2 and views[0] == views[1]
