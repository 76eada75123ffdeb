"""Chooses the calls that every test of a kernel makes."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ..model.expr import Value
from .budget import CHEAP, within_budget
from .calls import Call, Purpose
from .flavours import LOPSIDED, OUTLIERS
from .long_calls import LongCalls
from .planner import Planner, case_of
from .reaching import calls_for_other_variants
from .sizes import MOST_SIZE, Sizes
from .space import USUAL_SIZES, Space

__all__ = ["Search"]

# Each is just past a number of lanes or threads, or fills a warp whose lanes take 16 elements.
_TELLING_SIZES = (0, 1, 3, 33, 65, 129, 257, 512, 1024, 1025)
_LOPSIDED_SIZES = (33, 64, 256, 1024)
_LONGER_SIZES = (257, 520, 1025, 2056, 8200, 16385, 32776, 65537, 131080, 262145)
_PAIRED_SIZES = (9, 72)
_SHARE_OF_LARGER = 3
_GUESSED_SIZE = 130
_MOST_COMBINATIONS, _MOST_WITH_NO_SIZES = 24, 160
_BLENDED_CALLS, _MOST_BLENDED_SIZE = 4, 1 << 15
_TRIES_PER_ORDER = 20
_LEAST_CALLS = 40


class Search:
    def __init__(self, planner: Planner, space: Space, seed: int) -> None:
        self._planner = planner
        self._space = space
        self._chance = random.Random(seed)
        self.sizes = Sizes(planner, space, self._chance)
        self._telling: list[Call] = []  # these two have a budget each
        self._further: list[Call] = []
        self._basic: list[Call] = []  # the telling sizes, with the first choices
        self._climbed: set[str] = set()
        self.needed: set[str] = set()  # the keys of the calls to make whatever they cost

    def calls(self) -> list[Call]:
        """From the smallest up."""
        space, planner = self._space, self._planner
        bases: list[Call] = []
        for choices in self._combinations():
            for number, form in enumerate(space.forms):
                base = self.sizes.base(Call(space.kernel, choices, *form, draw=number), 3)
                bases += [base] if base else []
        bases.sort(key=lambda base: base.is_empty)
        # Where a test file lists sizes, the first call may be too small to show anything.
        thorough = [*bases[:1], *sorted(bases, key=lambda base: -base.size * (not base.draw))[:1]]
        for base in bases:
            self._vary(base, thorough=base in thorough, plain=not base.draw)
        for base in bases[:1]:
            bases += self._in_every_order(base)
        found = [*bases, *self._telling, *self._further]
        needed, others = calls_for_other_variants(found, planner, space, self.sizes, self._chance)
        needed += [*self._for_each_route(found), *within_budget(self._basic, planner)]
        long = LongCalls(planner, space, self.sizes)
        needed += itertools.chain(*map(long.from_base, bases[:1]))
        needed += [*long.for_a_large_card(found), *long.past_the_grid(found)]
        self.needed = {space.as_the_kernel_sees(call).key for call in needed}
        chosen = [*needed, *within_budget(bases, planner), *within_budget(others, planner)]
        unlike = list({planner.course(base): base for base in reversed(bases)}.values())
        for special in (long.from_base, self._guesses):
            chosen += within_budget(itertools.chain(*map(special, unlike)), planner)
        chosen += within_budget(self._lopsided_calls(bases), planner, 0.5)
        chosen += within_budget(self._telling, planner) + within_budget(self._further, planner)
        calls = {call.key: call for call in map(space.as_the_kernel_sees, reversed(chosen))}
        # Where few sizes are allowed, one draw of data could hide a fault by chance.
        draws = itertools.product(calls.values(), range(1, _LEAST_CALLS // max(1, len(calls))))
        again = within_budget(
            (replace(call, draw=call.draw + draw * len(space.forms)) for call, draw in draws),
            planner,
        )
        calls |= {call.key: call for call in again}
        # Guesses and lopsided data are few, and nothing else finds what they do.
        self.needed |= {key for key, call in calls.items() if call.guessed or call.flavour.name}
        return sorted(calls.values(), key=lambda call: call.size)

    def _combinations(self) -> list[Mapping[str, Value]]:
        choices = self._space.choices
        most = _MOST_COMBINATIONS if self._space.sizes else _MOST_WITH_NO_SIZES
        if math.prod(map(len, choices.values())) <= most:
            product = itertools.product(*choices.values())
            return [dict(zip(choices, values, strict=True)) for values in product]
        # Too many for all: every value of each, and then some at random.
        longest = max(map(len, choices.values()))
        covering = [{n: v[i % len(v)] for n, v in choices.items()} for i in range(longest)]
        rest = range(longest, most)
        return [*covering, *(self._space.any_choices(self._chance) for _ in rest)]

    def _vary(self, base: Call, thorough: bool, plain: bool) -> None:
        # Some variants need one dimension large and the others small.
        thin = self.sizes.base(base, 1) or base
        # Limits take long to find, and are the same while the choices that decide them are.
        deciding = self._space.deciding_names
        chosen = [base.values[name] for name in self._space.choices if name in deciding]
        kind = str((base.absent or chosen, base.layout, base.multiprocessors))
        is_new = kind not in self._climbed
        self._climbed.add(kind)
        for name in self._space.sizes:
            some = (0, *self._chance.sample(USUAL_SIZES[1:], 5))
            sizes = sorted({*USUAL_SIZES, *_TELLING_SIZES}) if thorough else some
            for size in sizes:
                group = self._telling if thorough and size in _TELLING_SIZES else self._further
                group += (resized := self._resized([base, thin], name, size))
                self._basic += resized if group is self._telling else []
            if name in deciding and is_new:
                for pair in self.sizes.limits([thin, base], name):
                    self._telling += pair if plain else []
                    self._further += pair[:1]
        blends = (base.with_values(self.sizes.any_of(USUAL_SIZES[1:])) for _ in range(50))
        small = (c for c in blends if c.size <= _MOST_BLENDED_SIZE and self._planner.routes(c))
        self._further += itertools.islice(small, _BLENDED_CALLS if plain else 1)

    def _resized(self, bases: Sequence[Call], name: str, size: int) -> list[Call]:
        """From the first base that makes a cheap call, or else from the last. Perhaps none."""
        found = []
        for base in bases:
            call = self.sizes.near(base, [name], size)
            if call and self.sizes.is_affordable(call, base):
                found = [call]
                if self._planner.cost(call) <= CHEAP:
                    break
        return found

    def _in_every_order(self, blank: Call) -> Iterator[Call]:
        for layout in self._space.other_layouts:
            if base := self.sizes.base(replace(blank, layout=layout), 2, _TRIES_PER_ORDER):
                yield base
                for name in self._space.sizes:
                    self._further += self._resized([base], name, 65)

    def _for_each_route(self, found: Iterable[Call]) -> Iterator[Call]:
        """The cheapest that has data, one with each size wide, and one with each listed value."""
        planner, seen = self._planner, set[object]()
        for call in sorted(found, key=lambda call: (call.is_empty, planner.cost(call))):
            wide = self._space.wide_sizes(call) if planner.cost(call) <= CHEAP else []
            routes = planner.routes(call).items()
            traits: set[object] = set(itertools.product(routes, ["", *wide]))
            listed = [(name, call.values[name]) for name in self._space.listed]
            paths = [(case_of(route.variant), route.steps) for _, route in routes]
            traits.update(itertools.product(paths, listed) if call.size <= MOST_SIZE else ())
            if not traits <= seen:
                seen |= traits
                yield call

    def larger_calls(self, made: Sequence[Call]) -> list[Call]:
        """For code that those have not run: longer sizes, and several at once."""
        planner, names = self._planner, self._space.sizes
        usual = [call for call in made if call.purpose is Purpose.USUAL and not call.is_empty]
        bases = {(planner.course(call), call.layout): call for call in reversed(usual)}.values()
        calls = [*self._telling, *self._further]
        for base in bases:
            thin = self.sizes.base(base, 1, 0) or base
            for name, size in itertools.product(names, _LONGER_SIZES):
                calls += self._resized([thin], name, size)
            for pair in itertools.product(names, _PAIRED_SIZES):
                for first, other in itertools.product(self._resized([thin], *pair), names):
                    calls += self._resized([first], other, self._chance.choice(_LONGER_SIZES[:4]))
        # One of each magnitude, since a loop or a split shows in all that are large enough.
        known, kinds = {call.key for call in made}, {}
        for call in map(self._space.as_the_kernel_sees, calls):
            if call.key not in known and not call.is_empty and planner.routes(call):
                scales = tuple(int(str(call.values[name])).bit_length() // 2 for name in names)
                kinds[planner.course(call), scales] = replace(call, purpose=Purpose.LARGE)
        return within_budget(kinds.values(), planner, _SHARE_OF_LARGER)

    def _lopsided_calls(self, bases: Sequence[Call]) -> Iterator[Call]:
        """In these, one element decides the result."""
        for flavour in (*LOPSIDED, OUTLIERS):
            purpose = Purpose.USUAL if flavour.is_tame else Purpose.GUESS
            fitting = [base for base in reversed(bases) if base.can_have(flavour)]
            for base in {self._planner.course(base): base for base in fitting}.values():
                thin = self.sizes.base(base, 1, 0) or base
                pairs = itertools.product(self._space.sizes, _LOPSIDED_SIZES)
                for call in [
                    base,
                    *(c for pair in pairs for c in self._resized([base, thin], *pair)),
                ]:
                    yield replace(call, flavour=flavour, purpose=purpose)

    def _guesses(self, base: Call) -> Iterator[Call]:
        """Other values of the scalars of whose range nothing is known."""
        thin = self.sizes.base(base, 1, 0) or base
        for scalar, values in self._space.guesses.items():
            for value in values:
                guesses = [
                    replace(
                        call.with_values({scalar: value}), purpose=Purpose.GUESS, guessed=scalar
                    )
                    for call in (base, thin)
                ]
                yield from filter(self._planner.routes, guesses[:1])
                for name in self._space.sizes:
                    yield from self._resized(guesses, name, max(int(value) + 1, _GUESSED_SIZE))
