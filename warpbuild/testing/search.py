"""Finds the calls worth making, by asking the library's own dispatcher what each would do."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..model.expr import Value
from .arrays import Array, view_of
from .calls import Call, Purpose, Slot
from .library import Library
from .space import Space

__all__ = ["Route", "Search"]

_USUAL_SIZES = (0, 1, 2, 3, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 1023, 1024, 1025)
_LARGE_SIZES = (4097, 65 * 256 + 1)  # more than a warp of 64-element chunks, and of blocks
_MOST_LARGE_THREADS = 66 * 1024
_LOPSIDED_SIZES = (33, 64, 256)
_GUESSES = (33, 65)
_MOST_SIZE = 1 << 20  # of one dimension, and of all elements of a call that the search makes up
_MOST_THREADS = 1 << 20
_MOST_BYTES = 1 << 30  # of a tensor whose sizes the template or its test file demands
_MOST_COMBINATIONS = 24
_MOST_LIMITS_PER_OCTAVE = 4
_BLENDED_CALLS, _MOST_BLENDED_SIZE = 4, 1 << 15
_RANDOM_TRIES = 1000


class Route(NamedTuple):
    """What the dispatcher does with a call on one target."""

    variant: str
    warp_size: int
    steps: tuple[tuple[str, bool], ...]  # each that is launched, and whether it has shared memory


class _Planned(NamedTuple):
    routes: dict[str, Route]
    refusals: dict[str, str]  # by target, the reason
    threads: int = 0  # these two are the most that any step launches
    blocks: int = 0


class Search:
    def __init__(self, library: Library, space: Space, seed: int) -> None:
        self._package = library.package
        self._is_checked = library.manifest.checked
        self._space = space
        self._variants = library.variants(space.kernel.name)
        self._random = random.Random(seed)
        self._routes: dict[str, _Planned] = {}
        self._memory: dict[str, Array] = {}
        self.refusals: dict[str, str] = {}  # by target: the first call that it refused, and why

    def calls(self) -> list[Call]:
        """From the smallest up."""
        found: list[Call] = []
        for index, choices in enumerate(self._combinations()):
            for form, (layout, absent) in enumerate(self._space.forms()):
                blank = Call(self._space.kernel, choices, layout, absent)
                found += self._calls_like(blank, thorough=index == form == 0, plain=form == 0)
        found += self._calls_for_other_variants(found)
        calls = {call.key: call for call in map(self._space.as_the_kernel_sees, found)}
        for call in self._special_calls(found):
            calls.setdefault(call.key, call)
        return sorted(calls.values(), key=lambda call: call.size)

    def routes(self, call: Call) -> dict[str, Route]:
        """For each target that accepts the call."""
        return self._planned(call).routes

    def refusals_of(self, call: Call) -> dict[str, str]:
        """The reason of each target that refuses the call."""
        return self._planned(call).refusals

    def note_refusal(self, target: str, call: Call, error: Exception) -> None:
        if target not in self.refusals:
            self.refusals[target] = f"It refused {call}:\n{error}\n"

    def _planned(self, call: Call) -> _Planned:
        if call.key not in self._routes:
            self._routes[call.key] = self._plan(self._space.as_the_kernel_sees(call))
        return self._routes[call.key]

    def _plan(self, call: Call) -> _Planned:
        refusals: dict[str, str] = {}
        routes: dict[str, Route] = {}
        most_bytes = max((slot.span * slot.dtype.size for slot in call.slots or ()), default=0)
        if call.slots is None or most_bytes > _MOST_BYTES:
            return _Planned(routes, refusals)
        tensors = {slot.tensor.name: self._untouched(slot) for slot in call.slots}
        threads = blocks = 0
        for target in self._variants:
            try:
                with self._package.use(target):
                    plan = self._package.plan(call.kernel.name, **call.arguments(tensors))
            except (TypeError, ValueError, OverflowError) as error:
                self.note_refusal(target, call, error)
                refusals[target] = str(error).removeprefix(f"{call.kernel.name}: ")
                continue
            # How often a step repeats is no part of a route: every size might make a new one.
            steps = dict.fromkeys((it.step, it.shared_bytes > 0) for it in plan.launches)
            routes[target] = Route(plan.variant, plan.warp_size, tuple(steps))
            threads = max([threads, *(math.prod((*it.grid, *it.block)) for it in plan.launches)])
            blocks = max([blocks, *(math.prod(launch.grid) for launch in plan.launches)])
        return _Planned(routes, refusals, threads, blocks)

    def _untouched(self, slot: Slot) -> Array:
        """Memory that is never touched takes no room. Each tensor has its own, for `restrict`."""
        name, needed = slot.tensor.name, slot.span * slot.dtype.size + 512
        if len(self._memory.get(name, ())) < needed:
            self._memory[name] = np.empty(2 * needed, np.uint8)
        memory = self._memory[name]
        return view_of(memory[-memory.ctypes.data % 256 :], slot)

    def _is_affordable(self, call: Call, base: Call) -> bool:
        if call.size > max(_MOST_SIZE, 2 * base.size):
            return False
        return self._planned(call).threads <= max(_MOST_THREADS, 2 * self._planned(base).threads)

    def _combinations(self) -> list[Mapping[str, Value]]:
        choices = self._space.choices
        if math.prod(map(len, choices.values())) <= _MOST_COMBINATIONS:
            product = itertools.product(*choices.values())
            return [dict(zip(choices, values, strict=True)) for values in product]
        # Too many for all: every value of each, and then some at random.
        longest = max(map(len, choices.values()))
        covering = [{n: v[i % len(v)] for n, v in choices.items()} for i in range(longest)]
        return [*covering, *(self._any_choices() for _ in range(longest, _MOST_COMBINATIONS))]

    def _any_choices(self) -> dict[str, Value]:
        return {name: self._random.choice(values) for name, values in self._space.choices.items()}

    def _any_sizes(self, sizes: Sequence[int]) -> dict[str, Value]:
        return {name: self._random.choice(sizes) for name in self._space.sizes}

    def _base(self, blank: Call, preferred: int) -> Call | None:
        """A small call that is accepted, from which one size at a time is varied."""
        space = self._space
        sizes = [
            preferred,
            *sorted({1, 4, 8, 16, 32, 64, 128, space.modulus, *space.notable_sizes}),
        ]
        alike: list[dict[str, Value]] = [dict.fromkeys(space.sizes, size) for size in sizes]
        blended = (self._any_sizes(sizes) for _ in range(_RANDOM_TRIES * (len(space.sizes) > 1)))
        calls = map(blank.with_values, itertools.chain(alike, blended))
        first = next(filter(self.routes, calls), None)
        for name in space.sizes:
            smaller = first and first.with_values({name: preferred})
            first = smaller if smaller and self.routes(smaller) else first
        return first

    def _calls_like(self, blank: Call, thorough: bool, plain: bool) -> Iterator[Call]:
        base = self._base(blank, 3)
        if base is None:
            return
        yield base
        # Some variants need one dimension large and the others small.
        thin = self._base(blank, 1) or base
        for name in self._space.sizes:
            sizes = _USUAL_SIZES if thorough else (0, *self._random.sample(_USUAL_SIZES[1:], 5))
            near = (self._accepted_near(base, name, size) for size in sizes)
            yield from (call for call in near if call and self._is_affordable(call, base))
            if name in self._space.deciding_names:
                limits = self._limits([base, thin], name)
                yield from (call for pair in limits for call in (pair if plain else pair[:1]))
        blends = (base.with_values(self._any_sizes(_USUAL_SIZES[1:])) for _ in range(50))
        small = (call for call in blends if call.size <= _MOST_BLENDED_SIZE and self.routes(call))
        yield from itertools.islice(small, _BLENDED_CALLS if plain else 1)

    def _special_calls(self, found: Sequence[Call]) -> Iterator[Call]:
        """For faults that the usual sizes, scalars and data hide."""
        if not found:
            return
        base, space = found[0], self._space
        # A scalar of 1 may hide what the sizes would show.
        wider = base.with_values(dict.fromkeys(space.free_integers, 3))
        thin = self._base(wider, 1) or base
        for name in space.sizes:
            yield from self._large_calls(thin, name)
        for call in self._resized(next(filter(_reads_bools, found), None), _LOPSIDED_SIZES):
            yield from (replace(call, mostly=mostly) for mostly in (False, True))
        # Without checks, an access out of range could end the process.
        for name, value in itertools.product(space.free_integers * self._is_checked, _GUESSES):
            guess = replace(base.with_values({name: value}), purpose=Purpose.GUESS)
            yield from self._resized(guess, [value + 1])

    def _resized(self, base: Call | None, sizes: Sequence[int]) -> Iterator[Call]:
        if base is None:
            return
        yield base
        for name, size in itertools.product(self._space.sizes, sizes):
            if (call := self._accepted_near(base, name, size)) and self._is_affordable(call, base):
                yield call

    def _large_calls(self, thin: Call, name: str) -> Iterator[Call]:
        def sized(size: int) -> Call | None:
            call = self._accepted_near(thin, name, size)
            if not call or call.size > _MOST_SIZE:
                return None
            is_cheap = self._planned(call).threads <= _MOST_LARGE_THREADS
            return replace(call, purpose=Purpose.LARGE) if is_cheap else None

        size = _LARGE_SIZES[-1]
        *others, largest = map(sized, _LARGE_SIZES)
        # Where a block takes many elements, grow until a warp of 32 cannot hold one from each.
        while largest and (blocks := self._planned(largest).blocks) <= 32:
            size = 2 * size - 1
            if not (larger := sized(size)) or self._planned(larger).blocks <= blocks:
                break
            largest = larger
        yield from filter(None, [*others, largest])

    def _accepted_near(self, base: Call, name: str, size: int) -> Call | None:
        steps = sorted({1, 2, 4, 8, 16, 32, 64, self._space.modulus, *self._space.notable_sizes})
        rounded = (size + -size % step for step in steps if step <= max(2 * size, 128))
        return next(filter(self.routes, (base.with_values({name: n}) for n in rounded)), None)

    def _limits(self, bases: Sequence[Call], name: str) -> Iterator[list[Call]]:
        """The calls on both sides of each size at which some target changes its route."""
        modulus, seen = self._space.modulus, set[tuple[str, Route | None, Route | None]]()
        ladders = [(1, 0), (modulus, 0), (modulus, 1)] if modulus > 1 else [(1, 0)]
        for base, (step, offset) in itertools.product(bases, ladders):
            for pair in self._climb(base, name, step, offset):
                below, above = map(self.routes, pair)
                changes = {(t, below.get(t), above.get(t)) for t in self._variants}
                if changes := {change for change in changes if change[1] != change[2]} - seen:
                    seen |= changes
                    yield [call for call in pair if self.routes(call)]

    def _climb(self, base: Call, name: str, step: int, offset: int) -> Iterator[tuple[Call, Call]]:
        def rung(index: int) -> Call:
            return base.with_values({name: index * step + offset})

        rungs = {1 << bit for bit in range(_MOST_SIZE.bit_length())}
        rungs |= {size // step for size in self._space.notable_sizes if size >= step}
        for low, end in itertools.pairwise(sorted(rungs)):
            if end * step > _MOST_SIZE or not self._is_affordable(rung(end), base):
                return
            for _ in range(_MOST_LIMITS_PER_OCTAVE):
                start, high = self.routes(rung(low)), end
                if start == self.routes(rung(end)):
                    break
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (
                        (middle, high) if self.routes(rung(middle)) == start else (low, middle)
                    )
                yield rung(low), rung(high)
                low = high

    def _calls_for_other_variants(self, found: Sequence[Call]) -> Iterator[Call]:
        """For conditions on several sizes at once, which varying one at a time does not meet."""

        def reached(call: Call) -> set[tuple[str, str]]:
            routes = self.routes(call).items()
            return {(target, route.variant) for target, route in routes if route.steps}

        missing = {(target, label) for target, labels in self._variants.items() for label in labels}
        missing = missing.difference(*map(reached, found))
        sizes = [*_USUAL_SIZES[1:], *(n + d for n in self._space.notable_sizes for d in (0, 1))]
        for _ in range(_RANDOM_TRIES):
            if not missing:
                return
            values = self._any_choices() | self._any_sizes(sizes)
            call = Call(self._space.kernel, values, *self._random.choice(self._space.forms()))
            if call.size > _MOST_SIZE or self._planned(call).threads > _MOST_THREADS:
                continue
            if missing & reached(call):
                missing -= reached(call)
                yield call


def _reads_bools(call: Call) -> bool:
    return any(s.dtype.name == "bool" and s.tensor.role != "out" for s in call.slots or ())
