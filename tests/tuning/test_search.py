"""The search, with a rig whose answers a test gives."""

import pytest
from projects import write_project

from warpbuild.authoring.shapes import with_shapes
from warpbuild.base.errors import BuildError
from warpbuild.model.spec import load_project
from warpbuild.tuning.journal import Journal
from warpbuild.tuning.listing import Candidate, Candidates
from warpbuild.tuning.search import Search

KERNEL = """
{#---
args:
  op: i32
  y: out f32[n]
launch: {block: 1, grid: 1}
cases:
  any: {}
  known: {variants: {op: [0, 1]}}
---#}
{{ kernel }} {}
"""
SHAPES = 'shapes = [{"n": 256, "op": op} for op in (0, 1)]'
CANDIDATES = Candidates(
    {"case=known op=0": 1, "case=known op=1": 2}, {"case=any": Candidate(0, "", "")}, {}
)


class Rig:
    """`case=any` is twice as fast, and `fault` says where a variant is wrong."""

    def __init__(self, fault):
        self.fault = fault

    def untuned(self, call):
        return f"case=known op={call.values['op']}"

    def attempt(self, call, label, words):
        return self.fault(label, **call.values) or self.seconds(call, [label], 1)[0]

    def seconds(self, call, labels, runs):
        return [1.0 if label == "case=any" else 2.0 for label in labels]


@pytest.fixture
def search(tmp_path):
    write_project(tmp_path, {"k": KERNEL}, files={"templates/k.test.py": SHAPES})
    ((_, calls),) = with_shapes(load_project(tmp_path).kernels)

    def run(fault):
        groups = Search(CANDIDATES, Rig(fault), Journal(tmp_path / "journal")).run(calls)
        return [group.condition(rule) for group in groups for rule in group.rules]

    return run


def test_a_fault_with_one_axis_value_rules_a_candidate_out_for_all(search):
    assert search(lambda label, op, n: "wrong" * (op == 1 and n == 129)) == []


def test_a_failure_of_the_untuned_kernel_is_not_remembered(search):
    with pytest.raises(BuildError, match="does not repeat its results"):
        search(lambda label, op, n: "a passing fault")
    assert search(lambda label, op, n: "") == [f"op == {op} and 128 < n <= 512" for op in (0, 1)]
