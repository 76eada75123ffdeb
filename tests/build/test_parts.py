"""A unit with many variants is compiled in parts, which the library loads as it needs them."""

import json

import numpy as np
import pytest
from projects import build, load, warpbuild, write_project
from standins import CUDA, ROCM, Machine, ones

from warpbuild.build.compile import compile_sources, parts
from warpbuild.build.plan import plan
from warpbuild.build.render import render
from warpbuild.build.resources import Resources
from warpbuild.engine.workers import Workers
from warpbuild.model.spec import load_project

pytestmark = pytest.mark.slow

MANY = """
{#---
args:
  y: inout f32[n]
includes: shared.cuh
variants:
  n: [1, 2, 3, 4, 5, 6]
cpp_constants:
  blocks: 10 * n
launch: {block: 1, grid: blocks}
---#}
__device__ int own;
{{ kernel }} {
  __shared__ float staged;
  *static_cast<volatile float *>(&staged) = own++ + sinf(y[0]);
  if (blockIdx.x == 0) y[n - 1] = helper(n);
}
"""
HELPER = "__device__ __noinline__ int helper(int n) { return 7 * n; }"


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "_VARIANTS", 2)


def write(folder, header, targets):
    return write_project(folder, {"many": MANY}, targets, files={"templates/shared.cuh": header})


def test_each_variant_runs_from_its_own_part(tmp_path, monkeypatch):
    out = build(write(tmp_path, HELPER, "sm_80, sm_90, gfx942, sim32"))
    records = json.loads((out / "manifest.json").read_text())["code_objects"]
    assert [len(record["functions"]) for record in records] == [6] * 4
    lib = load(out)
    with lib.use("sim32"):
        for n in range(1, 7):
            lib.many(y := np.zeros(n, np.float32))
            assert y[-1] == 7 * n
    machine = Machine(out, tmp_path, monkeypatch, ["sm_90", "gfx942"])
    for driver, kind in (machine.cuda, CUDA), (machine.hip, ROCM):
        for n in 5, 6, 1:
            machine.lib.many(ones(n, kind))
        first, last, *launches = driver.take("load", "launch")
        assert (first.event, last.event) == ("load", "load")
        assert first.code != last.code
        assert [(one.code, one.grid[0]) for one in launches] == [
            (last.code, 50),
            (last.code, 60),
            (first.code, 10),
        ]


@pytest.mark.parametrize(
    ("header", "count"),
    [
        ("constexpr int unused = 1;\n" + HELPER, 3),
        ("__device__ int calls; __device__ int helper(int) { return calls++; }", 1),
        ("static __device__ int calls = 3; __device__ int helper(int) { return calls++; }", 1),
        ("__device__ inline int helper(int) { static __device__ int calls; return calls++; }", 1),
    ],
    ids=["none", "global", "static", "local"],
)
def test_variants_that_share_a_variable_stay_together(tmp_path, header, count):
    project = load_project(write(tmp_path, header, "sm_90, compute_100, gfx942, sim32"))
    compiled = compile_sources(render(plan(project), project.root), project.root, Resources())
    assert [len(code.parts) for code in compiled.objects] == [count] * 4


def test_the_number_of_jobs_changes_no_byte(tmp_path, monkeypatch):
    project, made = write(tmp_path, HELPER, "sm_90"), []
    for jobs in 1, 2:
        monkeypatch.setenv("WARPBUILD_CACHE_DIR", str(tmp_path / f"cache{jobs}"))
        read = load_project(project)
        resources = Resources(Workers(jobs))
        made.append(
            compile_sources(render(plan(read), project), project, resources).objects[0].code
        )
    assert made[0] == made[1]


def test_an_error_in_a_later_part_names_its_line_and_variant(tmp_path):
    template = MANY.replace("helper(n);", "helper(n);\n  static_assert(n != 6);")
    write_project(write(tmp_path, HELPER, "sm_90"), {"many": template}, "sm_90")
    error = warpbuild("build", tmp_path).err
    assert "many.cu.j2:16: error" in error
    assert "in variant n=6" in error
