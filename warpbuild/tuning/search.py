"""Finds one kernel's winners: tries every candidate, times the best, and checks the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ..base.errors import BuildError, fail
from ..base.progress import progress
from ..model.expr import Kind, spell
from ..testing.calls import Call
from .journal import Journal
from .rig import Rig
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
    def __init__(self, labels: Sequence[str], rig: Rig, journal: Journal) -> None:
        self._labels, self._rig, self._journal = labels, rig, journal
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
        with progress(f"Timing the best of {name}", len(groups)) as advance:
            for group, points in zip(groups, screened, strict=True):
                self._settle(group, points)
                advance()
        return groups

    def _untuned(self, call: Call) -> str:
        return self._journal.remember(call.data_key, partial(self._rig.untuned, call))

    def _attempt(self, call: Call, label: str) -> float | None:
        """Notes it if it is wrong. One wrong result rules a candidate out at every size."""
        if label in self.wrong:
            return None
        ask = partial(self._rig.attempt, call, label)
        if isinstance(outcome := self._journal.remember(f"{call.data_key} {label}", ask), str):
            self.wrong[label] = f"in {call}, {outcome}"
            return None
        return outcome

    def _screen(self, group: Group, call: Call, advance: Callable[[], None]) -> Point:
        untuned = self._untuned(call)
        if (own := self._attempt(call, untuned)) is None:
            cause = f"the untuned kernel does not repeat its results: {self.wrong[untuned]}"
            remedy = "Fix it, or set `tolerance` or `depends_on_order` in its test file."
            raise fail(cause, call.kernel.name, remedy)
        tried = {label: self._attempt(call, label) for label in self._labels if group.has(label)}
        advance()
        return Point(group.sizes(call), own, {k: v for k, v in tried.items() if v is not None})

    def _settle(self, group: Group, screened: Sequence[Point]) -> None:
        """Listed shapes are mostly round, and a winner also gets the ragged ones between them."""
        known = None
        while known != len(self.wrong):
            known = len(self.wrong)
            right = [point.without(self.wrong) for point in screened]
            group.points = list(self._time_finalists(group.calls, right))
            group.rules = fit_rules(group.points)
            for label in dict.fromkeys(rule.label or "" for rule in group.rules):
                for call in _nearby_calls(group, label):
                    with suppress(BuildError):  # not every size is a valid call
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


def _nearby_calls(group: Group, label: str) -> Iterator[Call]:
    """Each differs in one size from the smallest listed call that the winner serves."""
    rules = [rule for rule in group.rules if rule.label == label]
    served = [
        (call, point.sizes)
        for call, point in zip(group.calls, group.points, strict=True)
        if label in point.seconds and any(rule.covers(point.sizes) for rule in rules)
    ]
    call, sizes = min(served, key=lambda pair: pair[0].size)
    for name, size in sizes.items():
        least, most = (f(rule.bounds[name][i] for rule in rules) for i, f in enumerate((min, max)))
        # 8 more keeps rows aligned, as fast variants often demand.
        for other in dict.fromkeys([least + 1, size + 1, size + 8, most]):
            if (nearby := call.with_values({name: other})).slots is not None:
                yield nearby
