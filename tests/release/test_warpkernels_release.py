"""The release of warpkernels, for every target, machine and profile in its targets.yaml."""

import json

import pytest
from library_scope import TEMPLATES, copy_library, sample_or_all
from projects import REPOSITORY, build, warpbuild
from releases import (
    check_holds_no_path,
    check_with_the_packaging_tools,
    contents,
    run_on_aarch64,
    unpack_sdk,
)
from tools import run

pytestmark = pytest.mark.slow

# Those whose code differs most between targets: in its matrix instructions, 8-bit floats, atomics,
# warp operations or tables of items.
KERNELS = sample_or_all(
    *("linear", "attention", "rms_norm", "rms_norm_backward", "scatter", "adamw"),
    *("softmax", "softmax_backward"),
)
SOFTMAX = """
#include <stdio.h>
#include <warpkernels.h>
int main(void) {
  float x[100] = {0}, y[100];
  warpkernels_softmax_args args = {.T = WARPKERNELS_F32, .x = x, .y = y, .rows = 1, .cols = 100};
  if (warpkernels_softmax(&args, warpkernels_sim("sim64"))) return puts(warpkernels_last_error());
  printf("%.4f", y[99]);
}
"""


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    templates = [str(TEMPLATES[kernel].relative_to(REPOSITORY)) for kernel in KERNELS]
    project = copy_library(tmp_path_factory.mktemp("release"), kernels=templates)
    result = warpbuild("release", project)
    assert result.status == 0, result.err
    return project / "dist"


def code_objects(manifest):
    return json.loads(manifest.read_text())["code_objects"]


def check_no_spills(manifest):
    held = [one for one in code_objects(manifest) if one["target"].startswith(("gfx", "sm_90"))]
    assert held
    assert [(one["kernel"], one["target"]) for one in held if one["spill_bytes"] != 0] == []


def test_checksums(dist):
    run("sha256sum", "--check", "SHA256SUMS", cwd=dist)


def test_wheels(dist):
    check_with_the_packaging_tools(dist)


def test_no_path_of_this_machine(dist):
    assert contents(dist)
    check_holds_no_path(dist, dist.parent)


def test_device_code_is_at_most_a_third_of_its_raw_size(dist):
    records = code_objects(dist / "manifest-x86_64.json")
    embedded = [record for record in records if record["packed_size"]]
    assert 0 < 3 * sum(r["packed_size"] for r in embedded) <= sum(r["size"] for r in embedded)


def test_nothing_spills_on_amd_or_on_the_benchmarked_target(dist):
    check_no_spills(dist / "manifest-x86_64.json")


def test_no_kernel_spills_on_one_target_of_each_kind(tmp_path):
    out = build(REPOSITORY, "--targets", "sm_90,gfx942,gfx1100,sim32,sim64", out=tmp_path)
    check_no_spills(out / "manifest.json")


def test_the_aarch64_sdk_runs(dist, tmp_path):
    sdk = unpack_sdk(dist, "aarch64", tmp_path / "sdk")
    (tmp_path / "main.c").write_text(SOFTMAX)
    assert run_on_aarch64("main.c", sdk, "warpkernels", tmp_path) == "0.0100"
