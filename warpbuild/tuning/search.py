"""Finds one kernel's winners: tries every candidate, times the best, and checks the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ..base.errors import fail
from ..base.progress import progress
from ..model.expr import Kind, spell
from ..testing.calls import Call
from .journal import Journal
from .listing import Candidates
from .rig import Rig, Unfit
from .rules import Point, Rule, best_few, fit_rules

__all__ = ["Group", "Search"]

_GENERALISTS = 8  # that reach the final, beside the fastest at each shape
_FINAL_RUNS = 15


@dataclass
class Group:
    """Calls whose arguments choose the same axis values, and so have the same candidates."""

    calls: list[Call]
    points: list[Point]  # one for each call
    rules: list[Rule]

    @property
    def words(self) -> dict[str, str]:
        call = self.calls[0]
        return {axis.name: spell(call.values[axis.name]) for axis in call.kernel.choices}

    def has(self, label: str) -> bool:
        named = dict(word.split("=") for word in label.split())
        return all(named.get(name, value) == value for name, value in self.words.items())

    def condition(self, rule: Rule) -> str:
        """A case may take at run time what is an axis of another, and its label is then silent."""
        named = {word.partition("=")[0] for word in (rule.label or "").split()}
        numbers = [a.name for a in self.calls[0].kernel.choices if a.kind in (Kind.INT, Kind.BOOL)]
        fixed = [f"{name} == {self.words[name]}" for name in numbers if name not in named]
        return " and ".join([*fixed, *rule.conditions]) or "true"

    def sizes(self, call: Call) -> dict[str, int]:
        """The dimensions, and the integer scalars in which the calls differ."""
        kernel = call.kernel
        scalars = [one.name for one in kernel.scalars if one.host_dtype.python_type == "int"]
        sizes = {}
        for name in (*kernel.dimensions, *scalars):
            values = [v for one in self.calls if isinstance(v := one.values[name], int)]
            matters = name in kernel.dimensions or len(set(values)) > 1
            if matters and name not in self.words and 0 < min(values) <= max(values) < 1 << 61:
                sizes[name] = values[self.calls.index(call)]
        return sizes


class Search:
    def __init__(self, candidates: Candidates, rig: Rig, journal: Journal) -> None:
        self._candidates, self._rig, self._journal = candidates, rig, journal
        self.wrong: dict[str, str] = {}  # by label: the call and the cause

    def run(self, calls: Sequence[Call]) -> list[Group]:
        by_words: dict[str, Group] = {}
        for call in calls:
            own = Group([call], [], [])
            if (group := by_words.setdefault(repr(own.words), own)) is not own:
                group.calls.append(call)
        groups, name = list(by_words.values()), calls[0].kernel.name
        with progress(f"Trying {name}", len(calls)) as advance:
            screened = [[self._screen(g, call, advance) for call in g.calls] for g in groups]
        known = None
        while known != len(self.wrong):  # groups can share a candidate, so each may rule one out
            known = len(self.wrong)
            with progress(f"Timing the best of {name}", len(groups)) as advance:
                for group, points in zip(groups, screened, strict=True):
                    self._settle(group, points)
                    advance()
        return groups

    def _untuned(self, call: Call) -> str:
        return self._journal.remember(call.data_key, partial(self._rig.untuned, call))

    def _attempt(self, call: Call, label: str) -> float | None:
        """Notes it if it is wrong. One wrong result rules a candidate out at every size."""
        candidate = self._candidates.built[label]
        # As the dispatcher does, it leaves a call to an earlier variant.
        if (
            label in self.wrong
            or candidate.rank > self._candidates.untuned_ranks[self._untuned(call)]
        ):
            return None
        ask = partial(self._rig.attempt, call, label, candidate.words)
        if isinstance(outcome := self._journal.remember(f"{call.data_key} {label}", ask), str):
            self.wrong[label] = f"in {call}, {outcome}"
            return None
        return outcome

    def _screen(self, group: Group, call: Call, advance: Callable[[], None]) -> Point:
        untuned = self._untuned(call)

        def time_untuned() -> float | None:
            if isinstance(outcome := self._rig.attempt(call, untuned, untuned), str):
                cause = f"the untuned kernel does not repeat its results: in {call}, {outcome}"
                remedy = "Fix it, or set `tolerance` or `depends_on_order` in its test file."
                raise fail(cause, call.kernel.name, remedy)
            return outcome

        own = self._journal.remember(f"{call.data_key} untuned", time_untuned) or 0
        tried = {
            label: self._attempt(call, label)
            for label in self._candidates.built
            if group.has(label)
        }
        advance()
        return Point(group.sizes(call), own, {k: v for k, v in tried.items() if v is not None})

    def _settle(self, group: Group, screened: Sequence[Point]) -> None:
        """Listed shapes are mostly round, and a winner also gets the ragged ones between them."""
        right = [point.without(self.wrong) for point in screened]
        group.points = list(self._time_finalists(group.calls, right))
        group.rules = fit_rules(group.points)
        for label in dict.fromkeys(rule.label or "" for rule in group.rules):
            for call in _nearby_calls(group, label):
                with suppress(Unfit):
                    self._attempt(call, label)

    def _time_finalists(self, calls: Sequence[Call], points: Sequence[Point]) -> Iterator[Point]:
        """Each at every shape, so that few can serve all."""
        finalists = best_few(points, _GENERALISTS, 0)
        finalists += [min(p.seconds, key=p.seconds.__getitem__) for p in points if p.seconds]
        for call, point in zip(calls, points, strict=True):
            fitting = (label for label in finalists if label in point.seconds)
            labels = list(dict.fromkeys([self._untuned(call), *fitting]))
            ask = partial(self._rig.seconds, call, labels, _FINAL_RUNS)
            seconds = self._journal.remember(f"{call.data_key} {labels}", ask)
            yield Point(point.sizes, seconds[0], dict(zip(labels[1:], seconds[1:], strict=True)))


def _nearby_calls(group: Group, label: str) -> list[Call]:
    """The winner's largest listed call with every size grown, and its smallest with one changed."""
    rules = [rule for rule in group.rules if rule.label == label]
    served = [
        (call, point.sizes)
        for call, point in zip(group.calls, group.points, strict=True)
        if label in point.seconds and any(rule.covers(point.sizes) for rule in rules)
    ]
    call, sizes = max(served, key=lambda pair: pair[0].size)
    bounds = next(rule.bounds for rule in rules if rule.covers(sizes))
    nearby = [
        call.with_values({name: min(2 * size, bounds[name][1]) for name, size in sizes.items()})
    ]
    call, sizes = min(served, key=lambda pair: pair[0].size)
    for name, size in sizes.items():
        least, most = (f(rule.bounds[name][i] for rule in rules) for i, f in enumerate((min, max)))
        # 8 more keeps rows aligned, as fast variants often demand.
        nearby += (
            call.with_values({name: other}) for other in (least + 1, size + 1, size + 8, most)
        )
    return [call for call in nearby if call.slots is not None]
