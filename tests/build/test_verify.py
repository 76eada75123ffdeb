"""An object that is not the planned one fails the build."""

import re
from dataclasses import replace

import pytest
from projects import warpbuild, write_project

from warpbuild.build import pipeline
from warpbuild.model.targets import parse_target

KERNEL = """
{#---
args:
  flag: bool
  x: in strided f32[n, 2]
  small: i16
  y: out f32[n]
launch: {block: 64, grid: 1}
%s
---#}
{{ kernel }} { y[0] = x[x_stride[0]] + small + flag; }
"""


def test_a_flag_that_changes_the_wavefront_size(tmp_path):
    project = write_project(tmp_path, {"k": KERNEL % "flags: -mwavefrontsize64"}, "gfx1100")
    result = warpbuild("build", project)
    assert result.status == 1
    assert "wavefront size of 64, not 32" in result.err


def build_with(tmp_path, monkeypatch, target, change):
    """Changes each object's plan behind the back of the stages before `verify`."""
    verify = pipeline.verify
    monkeypatch.setattr(
        pipeline, "verify", lambda objects, *rest: verify(map(change, objects), *rest)
    )
    result = warpbuild("build", write_project(tmp_path, {"k": KERNEL % ""}, target))
    assert result.status == 1
    return result.err


@pytest.mark.parametrize(
    ("built", "planned"),
    [
        ("sm_80", "sm_90"),
        ("compute_80", "compute_90"),
        ("gfx90a", "gfx942"),
        ("gfx90a:xnack+", "gfx90a"),
    ],
)
def test_another_target(tmp_path, monkeypatch, built, planned):
    message = build_with(
        tmp_path, monkeypatch, built, lambda o: replace(o, target=parse_target(planned))
    )
    assert f"the code object is for {built}, not {planned}" in message


@pytest.mark.parametrize("target", ["sm_90", "compute_90", "gfx942"])
def test_another_parameter_layout(tmp_path, monkeypatch, target):
    def reorder(code):
        kernel = replace(code.unit.kernel, arguments=code.unit.kernel.arguments[::-1])
        return replace(code, unit=replace(code.unit, kernel=kernel))

    message = build_with(tmp_path, monkeypatch, target, reorder)
    assert (
        "are [(0, 1), (8, 8), (16, 16), (32, 2), (40, 8), (48, 8)], not [(0, 8), (8, 2)," in message
    )


def test_a_build_names_what_spills(tmp_path):
    template = """
        {#---
        args: {x: inout f32[n]}
        variants: {held: [2, 200]}
        run_if: n == held
        launch: {block: 1024, grid: 1}
        ---#}
        {{ kernel }} {
          volatile float *own = x + threadIdx.x;
          float values[{{ held }}];
          {% for i in range(held) %}values[{{ i }}] = *own;{% endfor %}
          {% for i in range(held) %}*own = values[{{ i }}];{% endfor %}
        }
    """
    kernels = {"hoard": template, "modest": template.replace("200", "4")}
    printed = warpbuild("build", write_project(tmp_path, kernels, "sm_90, gfx942, sim32")).out
    (line,) = (line for line in printed.splitlines() if "spills registers" in line)
    assert re.fullmatch(
        r"hoard spills registers on sm_90, gfx942: up to \d+ bytes a lane, in held=200\.", line
    )
