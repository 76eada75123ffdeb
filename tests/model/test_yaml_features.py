"""YAML's own syntax never changes what a header says: it is read as typed, or refused."""

import pytest
from projects import write_project

from warpbuild.base.errors import BuildError
from warpbuild.model.spec.project import load_project

ARGS = "args: {x: in f32[n], bias: in f32[n] = none, y: out f32[n]}"
LAUNCH = "launch: {block: 64, grid: 1}"


def read(folder, header):
    launch = "" if "steps" in header else LAUNCH
    text = f"{{#---\n{ARGS}\n{header}\n{launch}\n---#}}\n{{{{ kernel }}}} {{}}\n"
    return load_project(write_project(folder, {"k": text})).kernels[0]


@pytest.mark.parametrize(
    ("header", "line", "part"),
    [
        ("run_if: ! given(bias)", 3, "write `not` for `!`"),
        ("run_if: !given(bias)", 3, "write `not` for `!`"),
        ("run_if: [n > 0, ! given(bias)]", 3, "write `not` for `!`"),
        ("require:\n  - ! (n > 4)", 4, "write `not` for `!`"),
        ("run_if: !!bool n > 4", 3, "as a tag"),
        ("defines: {A: !1 }", 3, "as a tag"),
        ("defines:\n  A: &n", 4, "as an anchor"),
        ("run_if: *n", 3, "an anchor or an alias"),
        ("run_if: ~", 3, "would always hold"),
        ("build_if: null", 3, "would always hold"),
        ("steps: {a: {block: 1, grid: 1, if: Null}}", 3, "would always hold"),
        ("steps: {a: {block: 1, grid: 1, if: ''}}", 3, "the value is empty"),
        ("run_if: no", 3, "unknown name 'no'"),
        ("defines: {A: off}", 3, "unknown name 'off'"),
        ("require: >\n  n > 0  # not empty\n  and n < 9", 3, "cannot hold a comment"),
        ("require: n > 0# and n < 9", 3, "cannot hold a comment"),
        ("require:\n  - n > 0\n    - n < 9", 5, "joins this line"),
        ("require: n > 0\n  - n < 9", 4, "joins this line"),
        ("variants: {A: [512, 1,024]}", 3, "the comma in this number"),
        ("require: [n < 65,536]", 3, "a comma in a number"),
        ("constants: {A: {sm_90: 1, sm90: 2, default: 3}}", 3, "two values for sm_90"),
    ],
)
def test_what_yaml_would_misread_is_refused(tmp_path, header, line, part):
    with pytest.raises(BuildError) as caught:
        read(tmp_path, header)
    (problem,) = caught.value.problems
    assert problem.at.line == line
    assert part in str(problem)


@pytest.mark.parametrize(
    ("header", "rules"),
    [
        ("require: n != 1  # a remark", ["n != 1"]),
        ("require: n\n  & 3", ["n & 3"]),
        ("require: n -\n  1", ["n - 1"]),
        ("require: [min(n, 8) > 1, n < 100]", ["min(n, 8) > 1", "n < 100"]),
        ("run_if: &small n < 9\nrequire: *small", ["n < 9"]),
        ("require: !!str n > 1", ["n > 1"]),
        ("require:\nflags: {nvidia: null}", []),
    ],
)
def test_a_rule_is_read_as_typed(tmp_path, header, rules):
    kernel = read(tmp_path, header)
    assert [rule.text for rule in kernel.cases[0].require] == rules
    assert kernel.flags["nvidia"] == ()


def test_merged_steps_run_in_the_order_written(tmp_path):
    steps = "steps: {a: &one {block: 1, grid: 1}, <<: [{b: *one}, {c: *one}], d: *one}"
    assert [step.name for step in read(tmp_path, steps).cases[0].steps] == ["a", "b", "c", "d"]
