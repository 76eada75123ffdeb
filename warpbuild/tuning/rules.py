"""Turns a table of times into a few winners, and the ranges of sizes that each one serves."""

from __future__ import annotations

import itertools
import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

__all__ = ["Point", "Rule", "best_few", "fit_rules"]

_MOST_WINNERS = 6
# What a winner or a rule must save to be kept, as a share of one shape's time. Less is noise.
_WORTH_A_WINNER, _WORTH_A_RULE = 0.06, 0.03
_REACH = 2  # rules hold this many times beyond the sizes that were timed

_Bounds = Mapping[str, tuple[int, int]]  # above the first, and up to the second


@dataclass(frozen=True)
class Point:
    sizes: Mapping[str, int]
    untuned: float  # seconds
    seconds: Mapping[str, float]  # by label, of the candidates that fit

    def without(self, labels: Container[str]) -> Point:
        return replace(self, seconds={k: v for k, v in self.seconds.items() if k not in labels})

    def time(self, label: str | None) -> float:
        """A call that a candidate does not fit runs untuned."""
        return max(1e-9, self.untuned if label is None else self.seconds.get(label, self.untuned))

    def cost(self, label: str | None) -> float:
        """A logarithm, so that 1% counts alike at every size."""
        return math.log(self.time(label))


@dataclass(frozen=True)
class Rule:
    bounds: _Bounds
    label: str | None  # None for the untuned choice

    def covers(self, sizes: Mapping[str, int]) -> bool:
        return all(low < sizes[name] <= high for name, (low, high) in self.bounds.items())

    @property
    def conditions(self) -> list[str]:
        return [f"{low} < {name} <= {high}" for name, (low, high) in self.bounds.items()]


def best_few(points: Sequence[Point], most: int, worth: float) -> list[str]:
    """Each is the one that saves the most, where every point has the best of those before it."""
    labels = dict.fromkeys(label for point in points for label in point.seconds)
    costs = {label: [point.cost(label) for point in points] for label in labels}
    best, chosen = [point.cost(None) for point in points], list[str]()
    while costs and len(chosen) < most:
        label = min(costs, key=lambda label: sum(map(min, best, costs[label])))
        better = list(map(min, best, costs.pop(label)))
        if sum(best) - sum(better) <= worth:
            break
        best = better
        chosen.append(label)
    return chosen


def fit_rules(points: Sequence[Point]) -> list[Rule]:
    """No two overlap. Sizes that none covers are left untuned."""
    columns = {name: [point.sizes[name] for point in points] for name in points[0].sizes}
    bounds = {name: (min(own) // _REACH, max(own) * _REACH) for name, own in columns.items()}
    labels = [None, *best_few(points, _MOST_WINNERS, _WORTH_A_WINNER)]
    _, leaves = _grow(points, bounds, labels)
    return [rule for rule in _joined(leaves) if rule.label is not None]


def _leaf(points: Sequence[Point], labels: Sequence[str | None]) -> tuple[float, str | None]:
    costs = {label: sum(point.cost(label) for point in points) for label in labels}
    costs = {label: cost + _WORTH_A_RULE * (label is not None) for label, cost in costs.items()}
    label = min(costs, key=costs.__getitem__)
    return costs[label], label


def _grow(
    points: Sequence[Point], bounds: _Bounds, labels: Sequence[str | None]
) -> tuple[float, list[Rule]]:
    """A decision tree, grown in full and cut back where a branch does not pay. Also its cost."""
    cost, label = _leaf(points, labels)
    if splits := list(_splits(points)):
        name, at, sides = min(splits, key=lambda s: sum(_leaf(side, labels)[0] for side in s[2]))
        ranges = (bounds[name][0], at), (at, bounds[name][1])
        below, above = (
            _grow(side, {**bounds, name: own}, labels)
            for side, own in zip(sides, ranges, strict=True)
        )
        if below[0] + above[0] < cost - 1e-9:
            return below[0] + above[0], below[1] + above[1]
    return cost, [Rule(bounds, label)]


def _splits(points: Sequence[Point]) -> Iterator[tuple[str, int, tuple[list[Point], list[Point]]]]:
    for name in points[0].sizes:
        for low, high in itertools.pairwise(sorted({point.sizes[name] for point in points})):
            below = [point for point in points if point.sizes[name] <= low]
            above = [point for point in points if point.sizes[name] > low]
            yield name, _between(low, high), (below, above)


def _between(low: int, high: int) -> int:
    """A round number near their geometric mean, from `low` up and below `high`."""
    middle = math.isqrt(low * high)
    unit = 1 << max(0, min(middle, high - low).bit_length() - 2)
    return min(max(low, round(middle / unit) * unit), high - 1)


def _joined(rules: list[Rule]) -> list[Rule]:
    """Neighbours with one winner become one rule, if they make a box together."""
    for a, b in itertools.permutations(rules, 2):
        differing = [name for name in a.bounds if a.bounds[name] != b.bounds[name]]
        if a.label == b.label and len(differing) == 1:
            (start, end), (next_start, last) = (one.bounds[differing[0]] for one in (a, b))
            if end == next_start:
                both = replace(a, bounds={**a.bounds, differing[0]: (start, last)})
                return _joined([both if rule is a else rule for rule in rules if rule is not b])
    return rules
