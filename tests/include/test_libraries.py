"""The stand-ins for std, CUB, cooperative groups, c10 and ATen, and the rarer intrinsics."""

import numpy as np
import pytest
import torch
from conformance.checks import Simulator
from libraries.checks import CHECKS
from projects import REPOSITORY, SIMULATORS, build, load, warpbuild, write_project

pytestmark = pytest.mark.slow

LIBRARIES = REPOSITORY / "tests/support/libraries"
TEMPLATE = """
{#---
includes: [k.cuh]
args:
  y: inout f32[32]
launch: {block: 32, grid: 1}
logical_warp: 32
---#}
{{ kernel }} { y[threadIdx.x] = f(y[threadIdx.x]); }
"""
HEADERS = {
    "shuffle overload": """
        struct Wrapped { float v; __device__ Wrapped(float f) : v(f) {} };
        __device__ inline Wrapped __shfl_xor_sync(unsigned mask, Wrapped w, unsigned lanes) {
          return __shfl_xor_sync(mask, w.v, lanes);
        }
        __device__ inline float f(float x) { return 2 * __shfl_xor_sync(0xffffffff, x, 1); }
    """,
    "host branch": """
        #if defined(__CUDACC__) || defined(__HIP__)
        #define HD __host__ __device__
        #else
        #include <algorithm>
        #define HD
        #endif
        HD inline float f(float x) { return 2 * x; }
    """,
    "limits": """
        #include <limits>
        __device__ inline float f(float x) {
          return 2 * x + (FLT_MIN - std::numeric_limits<float>::min());
        }
    """,
    "torch and hipCUB": """
        #include <c10/util/Half.h>
        #include <hipcub/hipcub.hpp>
        __device__ inline float f(float x) { return hipcub::Sum()(at::Half(x), at::Half(x)); }
    """,
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    out = tmp_path_factory.mktemp("libraries")
    return load(build(LIBRARIES, "--targets", ",".join(SIMULATORS), out=out))


@pytest.mark.parametrize("target", SIMULATORS)
@pytest.mark.parametrize("check", CHECKS)
def test_a_library_agrees_with_numpy(package, target, check):
    CHECKS[check](Simulator(package, target))


def test_c10s_8_bit_floats_are_torchs(package):
    x = torch.cat([torch.linspace(-500, 500, 640), torch.logspace(-7, 6, 640)])
    with package.use("sim32"):
        table = package.float8s(x.view(-1, 64)).view(-1, 24)
    for index, name in enumerate(("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz")):
        right = x.to(getattr(torch, f"float8_{name}")).float()
        torch.testing.assert_close(table[:, index], right, rtol=0, atol=0, equal_nan=True)


def test_the_same_kernels_compile_with_nvidias_own_libraries(tmp_path):
    result = warpbuild("build", LIBRARIES, "--targets", "sm_75,sm_90", "--out", tmp_path)
    assert (result.status, result.err) == (0, "")


@pytest.mark.parametrize("name", HEADERS)
def test_an_ordinary_header_builds_with_no_warning(tmp_path, name):
    files = {"templates/k.cuh": HEADERS[name]}
    project = write_project(tmp_path, {"k": TEMPLATE}, "sm_90, gfx942, sim64", files=files)
    result = warpbuild("build", project)
    assert (result.status, result.err) == (0, "")
    y = np.full(32, 3, np.float32)
    with (package := load(project / "build")).use("sim64"):
        package.k(y)
    assert list(y) == [6] * 32
