"""With `hip: rocm`, kernels get ROCm's own headers, and `wb::` still gives the right numbers."""

import numpy as np
import pytest
from conformance import checks
from projects import REPOSITORY, build, warpbuild, write_project
from tools import missing, program

from .builds import CONFORMANCE
from .rig import Device

pytestmark = pytest.mark.slow

GROUPS = """
{#---
args: {x: in f32[64], y: out f32[64]}
includes: [<hip/hip_cooperative_groups.h>, <hip/hip_complex.h>, <cuda_bf16.h>]
launch: {block: 64, grid: 1}
---#}
{{ kernel }} {
  using namespace cooperative_groups;
  const auto tile = tiled_partition<16>(this_thread_block());
  const float square = hipCsqabsf(make_hipFloatComplex(3, x[threadIdx.x]));
  y[threadIdx.x] = tile.shfl_xor(square, 1) + float(wb::bf16(float(warpSize)));
}
"""
CHECKS = {"warp": "warp_operations", "warp32": "logical_warp", "block": "block_operations"}


@pytest.fixture
def toolchain(monkeypatch):
    rocm = REPOSITORY / "build" / "rocm"
    if not rocm.is_dir():
        missing("the headers that .ci/install-rocm-headers installs")
    monkeypatch.setenv("ROCM_PATH", str(rocm))
    return "--toolchain", f"amd={program('clang-22')},hip=rocm"


@pytest.mark.parametrize("processor", ["gfx942", "gfx1100"])
def test_headers_that_need_all_of_hip(rig, toolchain, tmp_path, processor):
    project = write_project(tmp_path, {"groups": GROUPS}, processor)
    device = Device(rig, processor, build(project, *toolchain))
    expected = 9 + (np.arange(64) ^ 1) ** 2 + device.warp_size
    np.testing.assert_array_equal(device.call("groups", np.arange(64, dtype="f4")), expected)


def test_the_device_api(rig, toolchain, tmp_path):
    options = "--targets", "gfx942", "--kernels", ",".join(CHECKS), *toolchain
    device = Device(rig, "gfx942", build(*CONFORMANCE, *options, out=tmp_path))
    for check in CHECKS.values():
        checks.CHECKS[check](device)


def test_a_rocm_without_them(toolchain, tmp_path, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    result = warpbuild("build", write_project(tmp_path, {"groups": GROUPS}, "gfx942"), *toolchain)
    assert result.status == 1
    assert "cannot find ROCm's HIP headers" in result.err
