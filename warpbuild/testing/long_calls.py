"""Calls with one long size, for the faults that need many blocks or many turns of a loop."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .calls import Call, Purpose
from .planner import Planner, case_of
from .sizes import MOST_SIZE, Sizes
from .space import Space

__all__ = ["LongCalls"]

_LENGTHS = (4097, 65 * 256 + 1)  # more than a warp of 64-element chunks, and of blocks
_MOST_THREADS = 68 * 1024
_MOST_IN_A_FULL_GRID = 1 << 18


class LongCalls:
    def __init__(self, planner: Planner, space: Space, sizes: Sizes) -> None:
        self._planner = planner
        self._space = space
        self._sizes = sizes

    def from_base(self, base: Call) -> Iterator[Call]:
        # A scalar of 1 may hide what the sizes would show.
        wider = base.with_values(dict.fromkeys(self._space.unset_integers, 3))
        thin = self._sizes.base(wider, 1, 0) or base
        for name in self._space.sizes:
            yield from self._along(thin, name)

    def for_a_large_card(self, found: Iterable[Call]) -> Iterator[Call]:
        """Only such calls are split into more parts than a warp has lanes."""
        bases = self._one_of_each_case(call for call in found if call.multiprocessors)
        for base, name in itertools.product(bases, self._space.sizes):
            yield from list(self._along(self._sizes.base(base, 1, 0) or base, name))[-1:]

    def past_the_grid(self, found: Iterable[Call]) -> Iterator[Call]:
        """Where the grid has a cap, each block then takes a second turn."""
        count = int(any(form.multiprocessors for form in self._space.forms))
        for base, name in itertools.product(self._one_of_each_case(found), self._space.sizes):
            first = replace(base, multiprocessors=count, purpose=Purpose.LARGE)
            yield from itertools.islice(self._with_a_full_grid(first, name, self._case(base)), 1)

    def _with_a_full_grid(self, base: Call, name: str, case: str) -> Iterator[Call]:
        # Each power of two is followed by a size that is a quarter larger.
        sizes = ((4 + more) << bit for bit in range(3, 19) for more in (0, 1))
        grown = (self._sizes.near(base, [name], size) for size in sizes)
        calls = [call for call in grown if call and self._case(call) == case]
        blocks = self._planner.blocks
        for shorter, call in itertools.pairwise(calls):
            if call.size > 2 * MOST_SIZE or self._planner.threads(call) > _MOST_IN_A_FULL_GRID:
                return
            if blocks(calls[0]) < blocks(shorter) == blocks(call) == blocks(calls[-1]):
                yield call

    def _one_of_each_case(self, calls: Iterable[Call]) -> list[Call]:
        """A cheap one, but with no size so small that threads would have nothing to exchange."""

        def rank(call: Call) -> tuple[bool, int]:
            return any(call.values[name] in (1, 2) for name in self._space.sizes), call.size

        ranked = sorted((call for call in calls if not call.is_empty), key=rank, reverse=True)
        return list({self._case(call): call for call in ranked}.values())

    def _case(self, call: Call) -> str:
        return case_of(next(iter(self._planner.routes(call).values())).variant)

    def _along(self, thin: Call, name: str) -> Iterator[Call]:
        def sized(size: int) -> Call | None:
            call = self._sizes.near(thin, [name], size)
            if not call or call.size > MOST_SIZE:
                return None
            is_cheap = self._planner.threads(call) <= _MOST_THREADS
            return replace(call, purpose=Purpose.LARGE) if is_cheap else None

        size = _LENGTHS[-1]
        *others, largest = map(sized, _LENGTHS)
        # Where a block takes many elements, grow until a warp of 32 cannot hold one from each.
        while largest and (blocks := self._planner.blocks(largest)) <= 32:
            size = 2 * size - 1
            if not (larger := sized(size)) or self._planner.blocks(larger) <= blocks:
                break
            largest = larger
        yield from filter(None, [*others, largest])
