"""Finds sizes that the dispatcher accepts, and those at which it changes its route."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence

from ..model.expr import Value
from .calls import Call
from .planner import Planner, Route
from .space import Space

__all__ = ["MOST_SIZE", "Sizes"]

MOST_SIZE = 1 << 20  # of all elements of a call, and of its threads, unless a variant needs more
_MOST_LIMITS_PER_OCTAVE = 4
_RANDOM_TRIES = 1000


class Sizes:
    def __init__(self, planner: Planner, space: Space, chance: random.Random) -> None:
        self._planner = planner
        self._routes = planner.routes
        self._space = space
        self._chance = chance

    def any_of(self, sizes: Sequence[int]) -> dict[str, Value]:
        return {name: self._chance.choice(sizes) for name in self._space.sizes}

    def base(self, blank: Call, preferred: int, tries: int = _RANDOM_TRIES) -> Call | None:
        """A small call that is accepted, from which one size at a time is varied."""
        space = self._space
        others = sorted({1, 4, 8, 16, 32, 64, 128, space.modulus, *space.notable_sizes})
        sizes = [preferred, *others]
        alike: list[dict[str, Value]] = [dict.fromkeys(space.sizes, size) for size in sizes]
        blended = (self.any_of(sizes) for _ in range(tries * (len(space.sizes) > 1)))
        calls = map(blank.with_values, itertools.chain(alike, blended))
        first = next(filter(self._routes, calls), None)
        for name in space.sizes:
            smaller = first and first.with_values({name: preferred})
            first = smaller if smaller and self._routes(smaller) else first
        return first

    def near(self, base: Call, names: Sequence[str], size: int) -> Call | None:
        """With those sizes set, and rounded up until the call is accepted."""
        steps = sorted({1, 2, 4, 8, 16, 32, 64, self._space.modulus, *self._space.notable_sizes})
        rounded = (size + -size % step for step in steps if step <= max(2 * size, 128))
        calls = (base.with_values(dict.fromkeys(names, n)) for n in dict.fromkeys(rounded))
        return next((call for call in calls if self._routes(call)), None)

    def is_affordable(self, call: Call, base: Call) -> bool:
        if call.size > max(MOST_SIZE, 2 * base.size):
            return False
        return self._planner.threads(call) <= max(2 * MOST_SIZE, 2 * self._planner.threads(base))

    def limits(self, bases: Sequence[Call], name: str) -> Iterator[list[Call]]:
        """The calls on both sides of each size at which some machine changes its route."""
        modulus, seen = self._space.modulus, set[tuple[str, Route | None, Route | None]]()
        ladders = [(1, 0), (modulus, 0), (modulus, 1)] if modulus > 1 else [(1, 0)]
        for base, (step, offset) in itertools.product(bases, ladders):
            for pair in self._climb(base, name, step, offset):
                below, above = map(self._routes, pair)
                changes = {(t, below.get(t), above.get(t)) for t in self._planner.machines}
                if changes := {change for change in changes if change[1] != change[2]} - seen:
                    seen |= changes
                    yield [call for call in pair if self._routes(call)]

    def _climb(self, base: Call, name: str, step: int, offset: int) -> Iterator[tuple[Call, Call]]:
        def rung(index: int) -> Call:
            return base.with_values({name: index * step + offset})

        rungs = {1 << bit for bit in range(MOST_SIZE.bit_length())}
        rungs |= {size // step for size in self._space.notable_sizes if size >= step}
        for low, end in itertools.pairwise(sorted(rungs)):
            if end * step > MOST_SIZE or not self.is_affordable(rung(end), base):
                return
            for _ in range(_MOST_LIMITS_PER_OCTAVE):
                start, high = self._routes(rung(low)), end
                if start == self._routes(rung(end)):
                    break
                while high - low > 1:
                    middle = (low + high) // 2
                    is_same = self._routes(rung(middle)) == start
                    low, high = (middle, high) if is_same else (low, middle)
                yield rung(low), rung(high)
                low = high
