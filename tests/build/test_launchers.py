"""What existing launchers do: choose a variant by a dimension, and use a C++ constant."""

import re

import numpy as np
import pytest
import torch
from projects import build, load, warpbuild, write_project

CONVOLVE = """
{#---
args:
  w: in f32[d, width]
  y: out f32[d, width + 1]
variants:
  width: [2, 3]
launch: {block: width, grid: d}
---#}
{{ kernel }} {
  static_assert(width == {{ width }});
  float *row = y + blockIdx.x * (width + 1);
  row[threadIdx.x] = w[blockIdx.x * width + threadIdx.x];
  if (threadIdx.x == 0) row[width] = width;
}
"""
SIZED = """
{#---
args:
  x: in T[1]
  y: out i64[1]
variants:
  T: [f16, f64]
cpp_constants:
  bytes: sizeof(Tile)
  below: -wb::warp_size
let: {total: bytes + below}
launch: {block: 1, grid: 1, shared: bytes}
---#}
struct Tile { T lanes[wb::warp_size]; };
{{ kernel }} { *y = total; }
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    targets = "sm_80+ptx, gfx942, sim32, sim64"
    templates = {"convolve": CONVOLVE, "sized": SIZED}
    return build(write_project(tmp_path_factory.mktemp("p"), templates, targets, "launchers"))


def test_a_dimension_chooses_its_variant(out):
    with (package := load(out)).use("sim64"):
        for width in (2, 3):
            w = torch.ones(4, width)
            assert package.convolve(w)[3].tolist() == [1] * width + [width]
        with pytest.raises(ValueError, match="width"):
            package.convolve(torch.ones(4, 5))
        assert package.torch_ops
        assert torch.ops.launchers.convolve(torch.ones(4, 2, device="meta")).shape == (4, 3)


def test_a_cpp_constant_is_that_of_the_variant_and_the_target(out):
    package = load(out)
    for lanes in (32, 64):
        for dtype in map(np.dtype, ("f2", "f8")):
            with package.use(f"sim{lanes}"):
                x = np.ones(1, dtype)
                assert package.plan("sized", x).launches[0].shared_bytes == lanes * dtype.itemsize
                assert package.sized(x) == lanes * (dtype.itemsize - 1)
    tables = (out / "src/host/kernels/sized.c").read_text().split("/* For ")[1:]
    stated = {text.partition(". */")[0]: re.findall(r"\.bytes = (\d+)", text) for text in tables}
    assert stated == {"sm_80, compute_80, sim32": ["64", "256"], "gfx942, sim64": ["128", "512"]}


def test_both_are_tested(tmp_path):
    result = warpbuild("test", write_project(tmp_path, {"convolve": CONVOLVE}))
    assert result.status == 0, result.err
    assert "2 of 2 variants ran" in result.out


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("sizeof(Tile)", "sizeof(Tlie)", "k.cu.j2:8: error"),
        ("let:", "build_if: bytes < 100\nlet:", "which depends on the compiled code"),
        ("T: [f16, f64]", "T: [f16]\n  bytes: [1]", "but also an axis"),
    ],
)
def test_a_wrong_cpp_constant_is_refused(tmp_path, old, new, part):
    result = warpbuild("build", write_project(tmp_path, {"k": SIZED.replace(old, new)}, "sim32"))
    assert result.status == 1
    assert part in result.err
