"""The rules that are fitted to a table of times."""

import itertools
import random

import pytest

from warpbuild.tuning.rules import Point, fit_rules

SIZES = [{"rows": r, "cols": c} for r, c in itertools.product((1, 8, 9, 4096), (64, 100, 8192))]


def test_noise_gives_no_rule():
    rng = random.Random(0)
    points = [Point(s, 1, {name: rng.uniform(0.998, 1.01) for name in "abcdef"}) for s in SIZES]
    assert fit_rules(points) == []


@pytest.mark.parametrize("seed", range(20))
def test_each_point_gets_its_clear_winner_from_one_rule_at_most(seed):
    rng = random.Random(seed)
    best = [rng.choice(["a", "b", "c", None]) for _ in SIZES]
    points = [
        Point(sizes, 1, {name: 0.5 if name == own else 2 for name in "abcd"})
        for sizes, own in zip(SIZES, best, strict=True)
    ]
    rules = fit_rules(points)
    for sizes, own in zip(SIZES, best, strict=True):
        assert [rule.label for rule in rules if rule.covers(sizes)] == [own] * bool(own)
    for _ in range(200):
        sizes = {"rows": int(2 ** rng.uniform(0, 15)), "cols": int(2 ** rng.uniform(0, 15))}
        is_near = sizes["rows"] <= 8192 and 32 < sizes["cols"] <= 16384
        assert sum(rule.covers(sizes) for rule in rules) <= is_near
