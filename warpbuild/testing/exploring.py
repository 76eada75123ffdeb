"""Tries other data and other scalars, where the usual ones left code or an output untested.

A change is first probed in a few calls. It is kept only if it runs new code, or moves an output
that was dull. So a kernel meets NaNs only if it does something about them, or shows nothing else.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from .budget import CHEAP, within_budget
from .call_check import CallCheck, Observation
from .calls import Call, Purpose
from .evidence import Evidence, Spread, spread_of
from .flavours import OTHERS, USUAL, Flavour, of_numbers
from .hints import Hints, written_tensors
from .planner import Planner, case_of
from .regions import Regions
from .space import Space

__all__ = ["Attempt", "Explorer"]

Attempt = tuple[Call, Callable[[Call], None]]  # a call, and what tests it or a smaller one
_Twist = Callable[[Call], Call | None]

_MOST_PROBES = 8
_SHARE_OF_BUDGET = 0.25  # for each twist that is kept
_MOST_GUESSES = 10  # for each scalar


class Explorer:
    def __init__(
        self, check: CallCheck, evidence: Evidence, planner: Planner, space: Space, hints: Hints
    ) -> None:
        self._check = check
        self._evidence = evidence
        self._planner = planner
        self._space = space
        self._hints = hints
        self._dull = {call.key: spreads for call, spreads in evidence.dull_calls()}
        self._unmoved = {output for output, _, _ in evidence.unmoved_outputs()}
        self._usual_regions = frozenset(evidence.regions)
        self._candidates = list(filter(evidence.has_wide_data, evidence.calls))
        self._useful_in: set[str] = set()  # the cases in which the present twist ran new code
        self._has_moved = False

    def attempts(
        self, regions: Regions, may_guess: Callable[[Call], bool]
    ) -> Iterator[Iterator[Attempt]]:
        """Those of each twist."""
        wants_code = bool(regions.places - self._usual_regions)
        for_code = self._probes(self._candidates, at_any_cost=False) if wants_code else []
        for twist in self._twists(regions.numbers()) if wants_code or self._dull else ():
            yield self._attempts_of(twist, for_code, may_guess)

    def _attempts_of(
        self, twist: _Twist, for_code: list[Call], may_guess: Callable[[Call], bool]
    ) -> Iterator[Attempt]:
        dull = [call for call in self._candidates if call.key in self._dull]
        probes = dict.fromkeys([*self._probes(dull, at_any_cost=True), *for_code])
        self._useful_in, self._has_moved = set(), False
        yield from self._twisted(probes, twist, may_guess)
        more = [call for call in self._candidates if self._case(call) in self._useful_in]
        more += dull if self._has_moved else []
        unlike = {(self._case(c), *self._space.wide_sizes(c), c.size.bit_length()): c for c in more}
        sweep = within_budget(unlike.values(), self._planner, _SHARE_OF_BUDGET)
        yield from self._twisted((call for call in sweep if call not in probes), twist, may_guess)

    def _twisted(
        self, calls: Iterable[Call], twist: _Twist, may_guess: Callable[[Call], bool]
    ) -> Iterator[Attempt]:
        for call in calls:
            if (twisted := twist(call)) and may_guess(twisted):
                dull = dict(self._dull.get(call.key, {}))
                yield twisted, functools.partial(self._try, dull)

    def _try(self, dull: dict[str, Spread], call: Call) -> None:
        if not (seen := self._check.observe(call)):
            return
        moved = self._moved(seen, dull)
        runs_new_code = bool(seen.regions - self._usual_regions)
        if not moved and not runs_new_code:
            return
        self._has_moved |= bool(moved)
        self._useful_in.update([self._case(call)] if runs_new_code else [])
        # Of wild data, nothing is asked but what it was needed for.
        is_tame = call.flavour.is_tame and not call.guessed
        others = [name for name in written_tensors(call.kernel) if name not in moved]
        ignored = [] if is_tame or runs_new_code else others
        with_reference = is_tame or (
            not runs_new_code and not call.guessed and moved <= self._unmoved
        )
        if self._check.judge(seen, ignored, with_reference):
            self._evidence.add(seen)
            was_nan = all(not spread.is_mostly_finite for spread in dull.values())
            if is_tame and moved and was_nan and moved.isdisjoint(self._unmoved):
                self._dull.pop(replace(call, flavour=USUAL).key, None)  # its data is in range now

    def _moved(self, seen: Observation, dull: dict[str, Spread]) -> set[str]:
        return {
            output
            for output, before in dull.items()
            # Only data that is in range can be the cure for NaNs.
            if before.is_mostly_finite or seen.data.call.flavour.is_tame
            for machine in seen.results
            if (now := spread_of(seen, machine, output, self._hints))
            and now.tells_more_than(before)
        }

    def _twists(self, numbers: list[float]) -> Iterator[_Twist]:
        space = self._space
        scalars = [value for name in space.guesses for value in space.choices[name]]
        named = [*numbers, *(value for value in scalars if isinstance(value, int | float))]
        for flavour in (*OTHERS, *(of_numbers(named) if named else ())):
            yield functools.partial(_with_flavour, flavour)
        for scalar in (scalar for scalar in space.kernel.scalars if scalar.name in space.guesses):
            whole = [int(n) for n in numbers if n % 1 == 0]
            values = [0.0, 1.0, -1.0, *numbers] if scalar.host_dtype.is_float else [0, -1, *whole]
            tried = (*space.choices[scalar.name], *space.guesses[scalar.name])
            for value in [n for n in dict.fromkeys(values) if n not in tried][:_MOST_GUESSES]:
                yield functools.partial(_with_scalar, scalar.name, value)

    def _probes(self, calls: Iterable[Call], at_any_cost: bool) -> list[Call]:
        """Calls that are as unlike as can be. A costly one only if no cheap one takes its path."""
        traits = {call: self._traits(call) for call in sorted(calls, key=self._planner.cost)}
        costly = [call for call in traits if self._planner.cost(call) > CHEAP]
        traits = {call: own for call, own in traits.items() if call not in costly}
        probes: list[Call] = []
        while traits and len(probes) < _MOST_PROBES:
            best = max(traits, key=lambda call: len(traits[call]))
            probes.append(best)
            traits = {call: own - traits[best] for call, own in traits.items()}
            traits = {call: own for call, own in traits.items() if own}
        covered = set().union(*map(self._path, probes))
        for call in costly if at_any_cost or not probes else ():
            if not self._path(call) <= covered:
                covered |= self._path(call)
                probes.insert(0, call)
        return probes

    def _path(self, call: Call) -> set[object]:
        hidden = self._evidence.hidden_regions.get(call.key, set()) - self._evidence.regions
        return {(self._case(call), next(iter(self._planner.routes(call).values())).steps), *hidden}

    def _traits(self, call: Call) -> set[object]:
        case = self._case(call)
        kinds = tuple(slot.dtype.python_type for slot in call.slots or ())
        switches = ((n, v) for n, v in call.scalars.items() if n in self._space.choices)
        wide = ((case, name) for name in self._space.wide_sizes(call))
        return {*self._path(call), kinds, *switches, *wide}

    def _case(self, call: Call) -> str:
        return case_of(next(iter(self._planner.routes(call).values())).variant)


def _with_flavour(flavour: Flavour, call: Call) -> Call | None:
    twisted = replace(call, flavour=flavour, purpose=Purpose.GUESS)
    return twisted if call.can_have(flavour) else None


def _with_scalar(name: str, value: float, call: Call) -> Call:
    return replace(call.with_values({name: value}), purpose=Purpose.GUESS, guessed=name)
