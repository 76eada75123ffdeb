"""Looks for calls of the variants and steps that varying one size at a time does not reach."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..model.expr import Value, spell
from .calls import Call, Purpose
from .planner import Planner
from .sizes import MOST_SIZE, Sizes
from .space import USUAL_SIZES, Space

__all__ = ["calls_for_other_variants"]

_RANDOM_TRIES = 1500
_LONG, _LONGEST = 1 << 22, 1 << 26  # elements of a call
_MOST_THREADS = 1 << 23
_NEIGHBOURS = (33, 65, 257, 1025)
_FORCED_CALLS, _MOST_FORCED_TRIES = 6, 300

_Goal = tuple[str, str, str]  # a machine, a variant and a step


def calls_for_other_variants(
    found: Sequence[Call], planner: Planner, space: Space, sizes: Sizes, chance: random.Random
) -> tuple[list[Call], list[Call]]:
    """A call for each that can be reached, and more calls like those."""
    hunt = _Hunt(planner, space, sizes, chance)
    hunt.missing.difference_update(*map(hunt.reached, found))
    hunt.keep_new(hunt.random_calls())
    hunt.keep_new(hunt.long_calls(found, _LONG))
    # Before the longest calls, since a variant for huge tensors is often the last resort.
    hunt.force([*found, *hunt.needed])
    hunt.keep_new(hunt.long_calls(found, _LONGEST))
    return hunt.needed, hunt.others


class _Hunt:
    def __init__(self, planner: Planner, space: Space, sizes: Sizes, chance: random.Random) -> None:
        self._planner = planner
        self._space = space
        self._sizes = sizes
        self._chance = chance
        self.missing = {
            (name, label, step)
            for name, machine in planner.machines.items()
            for label, steps in machine.variants.items()
            for step in steps
        }
        self.needed: list[Call] = []
        self.others: list[Call] = []

    def reached(self, call: Call) -> set[_Goal]:
        routes = self._planner.routes(call).items()
        return {(name, route.variant, step) for name, route in routes for step, _ in route.steps}

    def keep_new(self, calls: Iterable[Call]) -> None:
        for call in itertools.takewhile(lambda _: self.missing, calls):
            if not (new := self.missing & self.reached(call)):
                continue
            self.missing -= new
            is_large = self._planner.cost(call) > MOST_SIZE // 4
            self.needed.append(replace(call, purpose=Purpose.LARGE) if is_large else call)
            for name, size in itertools.product(self._space.sizes, _NEIGHBOURS):
                other = call.with_values({name: size})
                if other.size <= MOST_SIZE and new & self.reached(other):
                    self.others.append(other)

    def random_calls(self) -> Iterator[Call]:
        """For conditions on several sizes, or on strides."""
        space, chance = self._space, self._chance
        layouts = space.other_layouts
        notable = [n + d for n in space.notable_sizes for d in (0, 1)]
        for _ in range(_RANDOM_TRIES if self.missing else 0):
            _, label, _ = chance.choice(sorted(self.missing or [("", "", "")]))
            values = space.any_choices(chance) | self._choices_of(label)
            # With many dimensions, only a call in which most are small can be afforded.
            small = [1, 2, 3, 4, 8, 16] * chance.choice([1, 8])
            values |= self._sizes.any_of([*small, *USUAL_SIZES[1:], *notable, space.modulus])
            call = Call(space.kernel, values, *chance.choice(space.forms))
            if layouts and chance.random() < 0.5:
                call = replace(call, layout=chance.choice(layouts))
            if call.size <= MOST_SIZE and self._planner.threads(call) <= MOST_SIZE:
                yield call

    def long_calls(self, found: Sequence[Call], most: int) -> Iterator[Call]:
        """Each has one size that is large, and others that are as small as they can be."""
        space = self._space
        lengths = {1 << bit for bit in range(10, most.bit_length())} | set(space.notable_sizes)
        steps = dict.fromkeys([0, 1, space.modulus])
        choices = {str(c): c for c in (self._choices_of(goal[1]) for goal in sorted(self.missing))}
        usual = found[0].values if found else space.any_choices(self._chance)
        blanks = [
            Call(space.kernel, {**usual, **chosen}, *form)
            for chosen, form in itertools.product(choices.values(), space.forms)
        ]
        ones: dict[str, Value] = dict.fromkeys(space.sizes, 1)
        thin = [self._sizes.base(blank, 1, 0) or blank.with_values(ones) for blank in blanks]
        names = [name for name in space.sizes if name in space.deciding_names]
        for length, step, name, base in itertools.product(sorted(lengths), steps, names, thin):
            call = base.with_values({name: length + step})
            if 1 << 10 <= call.size <= most and self._planner.threads(call) <= _MOST_THREADS:
                yield call

    def force(self, known: Sequence[Call]) -> None:
        """With use(variant=), for those that an earlier variant always takes the calls of."""
        by_cost = sorted(known, key=self._planner.cost)
        for label in dict.fromkeys(label for _, label, _ in sorted(self.missing) if label):
            chosen = self._choices_of(label).items()
            fitting = [c for c in by_cost if all(c.values[n] == v for n, v in chosen)]
            fitting = _spread(fitting, _MOST_FORCED_TRIES)
            goals = {goal for goal in self.missing if goal[1] == label}
            forced = (replace(call, variant=label) for call in fitting)
            accepted = [call for call in forced if goals & self.reached(call)]
            # Tiny calls tell little, so a variant's first is one from the middle.
            middle = len(accepted) // 2
            self.keep_new(accepted[middle:] + accepted[:middle])
            self.others += _spread(accepted, _FORCED_CALLS)

    def _choices_of(self, label: str) -> dict[str, Value]:
        """The arguments that a variant's label decides."""
        words = label.split()
        choices = self._space.choices.items()
        return {n: v for n, values in choices for v in values if f"{n}={spell(v)}" in words}


def _spread(calls: Sequence[Call], count: int) -> list[Call]:
    return list(calls[:: -max(1, len(calls) // count)][::-1])
