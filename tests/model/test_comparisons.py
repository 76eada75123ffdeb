"""A comparison that can never hold is refused, in rules and in Jinja. Others keep their value."""

import pytest
from projects import write_project

from warpbuild.base.errors import BuildError
from warpbuild.build.plan import plan
from warpbuild.build.render import render
from warpbuild.model.spec.project import load_project

TEMPLATE = """\
{#---
args: {x: in f32[n], on: bool, small: u8, y: out f32[n]}
variants: {relu: [no], fast: [false], T: [f32], per_lane: [4]}
constants: {maker: target.vendor, act: '"none"'}
launch: {block: 64, grid: 1}
%s
---#}
{{ kernel }} {}
%s
"""


def rendered(folder, header="", body="", files=None):
    text = TEMPLATE % (header, body)
    project = load_project(write_project(folder, {"k": text}, "sim:gfx942", files=files))
    return render(plan(project), project.root)[0].text


def refusal(folder, **parts):
    with pytest.raises(BuildError) as caught:
        rendered(folder, **parts)
    (problem,) = caught.value.problems
    return problem


IN_BOTH = {
    'target.name == "gfx94z"': "Did you mean 'gfx942'?",
    '"gfx94z" != target.name': "never 'gfx94z'",
    'target.name == "sm90"': "as 'sm_90'",
    'target.name == "MI300X"': "as 'gfx942'",
    'target.name == "sim:gfx942"': "as 'gfx942'",
    'target.name == "sm_120+ptx"': "as 'sm_120'",
    'target.name == "amd"': "compare target.vendor",
    'target.vendor == "AMD"': "Did you mean 'amd'?",
    'target.vendor == "rocm"': "amd, nvidia, sim",
    'maker == "nvida"': "Did you mean 'nvidia'?",
    "target.name == target.vendor": "is never",
    'relu == "No"': "Did you mean 'no'?",
    'act == "None"': "Did you mean 'none'?",
    'case == "warp"': "has no `cases`",
    "warp_size == 46": "warp_size is 32 or 64",
    "warp_size != 16": "always holds",
    "64 < warp_size": "can never hold",
}
IN_RULES = {
    "n < 0": "n is 0 to",
    "small == 256": "small is 0 to 255",
    "on == 2": "on is 0 or 1",
    'target == "sim32"': "target.name",
    "relu": "a string",
}
IN_JINJA = {
    'target == "sim32"': "Compare target.name",
    'target in ["sim32"]': "Compare target.name",
    'target.name in ["gfx942", "gfx94z"]': "never 'gfx94z'",
    'target.name not in ("gfx942", "gfx94z")': "never 'gfx94z'",
    'target.name is eq("gfx94z")': "never 'gfx94z'",
    '[target.name] | select("in", ["gfx94z"]) | list': "never 'gfx94z'",
    '{"gfx94z": 1}.get(target.name)': "never 'gfx94z'",
    '{"gfx942": 1, "gfx94z": 1}[target.name]': "never 'gfx94z'",
    'target.name.split(":")[0] == "gfx94z"': "never 'gfx94z'",
    'target.name.startswith("sm9")': "never starts with 'sm9'",
    '"gfz" in target.name': "never 'gfz'",
    'target.name >= "sm_80"': "by the alphabet",
    'target.vendor | lower == "nvida"': "Did you mean 'nvidia'?",
    "act | upper": "every word as true",
    'T == "float"': "a dtype is never 'float'",
    'T.name == "fp16"': "Did you mean 'f16'?",
    'per_lane == "4"': "never '4'",
    'fast == "false"': "never 'false'",
    "warp_size in [32, 46]": "32 or 64",
    "relu": "every word as true",
    "not act": "every word as true",
    "fast or relu": "every word as true",
    "[relu] | select | list": "every word as true",
    "relu == false": "never False",
    "relu is false": "never False",
    "act is not none": "never None",
}


@pytest.mark.parametrize(("rule", "part"), (IN_BOTH | IN_RULES).items())
def test_a_rule_is_refused(tmp_path, rule, part):
    problem = refusal(tmp_path, header=f"run_if: '{rule}'")
    assert problem.at.line == 6
    assert part in problem.cause + problem.remedy


@pytest.mark.parametrize(("condition", "part"), (IN_BOTH | IN_JINJA).items())
def test_a_condition_in_jinja_is_refused(tmp_path, condition, part):
    problem = refusal(tmp_path, body=f"{{% if {condition} %}}{{% endif %}}")
    assert problem.at.line == 9
    assert part in problem.cause + problem.remedy


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ('target.name == "gfx942"', True),
        ('target.name in ["sm_90a", "compute_100f", "gfx90a:sramecc+:xnack-", "sim64"]', False),
        ('target.name.startswith(("sm_", "gfx9"))', True),
        ('"gfx1" in target.name', False),
        ('target.name.split(":")[0] | upper == "GFX942"', True),
        ('{"amd": true, "default": false}.get(target.vendor)', True),
        ('relu == "no" and not fast and not case', True),
        ("T == f64 or per_lane == 3 or fast is true", False),
        ('T in [f16, f32] and T == "f32" and T.name != "bf16"', True),
        ("32 <= warp_size < 64", False),
        ('[0, 32, 64] | select("eq", warp_size) | first == 64', True),
    ],
)
def test_a_sound_condition_keeps_its_value(tmp_path, condition, value):
    text = rendered(tmp_path, body=f"{{% if {condition} %}}int held;{{% endif %}}")
    assert ("int held;" in text) == value


def test_a_macros_parameter_may_have_the_name_of_an_axis(tmp_path):
    macro = (
        "{% macro f(per_lane=none) %}{% if per_lane is none %}int held;{% endif %}{% endmacro %}"
    )
    assert "int held;" in rendered(tmp_path, body=macro + "{{ f(3) }}{{ f() }}")


def test_a_shared_file_may_name_the_words_of_other_kernels_but_no_false_target(tmp_path):
    files = {
        "templates/shared.yaml": 'require: case != "warp" and relu != "yes"',
        "templates/shared.j2": '{% if case != "warp" %}int held;{% endif %}',
        "templates/wrong.j2": '\n\n{% if target.vendor == "nvida" %}{% endif %}',
    }
    body = '{% include "shared.j2" %}'
    assert "int held;" in rendered(tmp_path, "extends: shared.yaml", body, files)
    at = refusal(tmp_path, body='{% include "wrong.j2" %}', files=files).at
    assert (at.path.name, at.line) == ("wrong.j2", 2)
