"""What existing launchers do: choose a variant by a dimension or a word, and use a C++ constant."""

import ctypes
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
FILL = """
{#---
args:
  y: inout i32[1]
  how: word = plus
variants:
  how: [minus, plus, twice]
launch: {block: 1, grid: 2 if how == "twice" else 1}
---#}
{{ kernel }} { atomicAdd(y, {{ -1 if how == "minus" else 1 }}); }
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    targets = "sm_80+ptx, gfx942, sim32, sim64"
    templates = {"convolve": CONVOLVE, "sized": SIZED, "fill": FILL}
    return build(write_project(tmp_path_factory.mktemp("p"), templates, targets, "launchers"))


@pytest.fixture(scope="module")
def package(out):
    return load(out)


def test_a_dimension_chooses_its_variant(package):
    with package.use("sim64"):
        for width in (2, 3):
            w = torch.ones(4, width)
            assert package.convolve(w)[3].tolist() == [1] * width + [width]
        with pytest.raises(ValueError, match="width"):
            package.convolve(torch.ones(4, 5))
        assert package.torch_ops
        assert torch.ops.launchers.convolve(torch.ones(4, 2, device="meta")).shape == (4, 3)


def test_a_cpp_constant_is_that_of_the_variant_and_the_target(out, package):
    for lanes in (32, 64):
        for dtype in map(np.dtype, ("f2", "f8")):
            with package.use(f"sim{lanes}"):
                x = np.ones(1, dtype)
                assert package.plan("sized", x).launches[0].shared_bytes == lanes * dtype.itemsize
                assert package.sized(x) == lanes * (dtype.itemsize - 1)
    tables = (out / "src/host/kernels/sized.c").read_text().split("/* For ")[1:]
    stated = {text.partition(". */")[0]: re.findall(r"\.bytes = (\d+)", text) for text in tables}
    assert stated == {"sm_80, compute_80, sim32": ["64", "256"], "gfx942, sim64": ["128", "512"]}


def test_a_word_chooses_its_variant(package):
    with package.use("sim32"):
        assert package.torch_ops
        for fill in (package.fill, torch.ops.launchers.fill):
            for words, expected in (([], 1), (["minus"], -1), (["twice"], 2)):
                fill(y := torch.zeros(1, dtype=torch.int32), *words)
                assert y == expected
        with pytest.raises(ValueError, match="'how' is 'Plus'; expected 'minus' or 'plus' or"):
            package.fill(y, how="Plus")
        with pytest.raises(TypeError, match="'how' is 1; expected"):
            package.fill(y, how=1)


def test_a_word_is_an_enum_in_c(out):
    header = (out / "include/launchers.h").read_text()
    assert "enum launchers_fill_how how;" in header
    twice = int(re.search(r"LAUNCHERS_FILL_HOW_TWICE = (\d+)", header)[1])

    class Queue(ctypes.Structure):
        _fields_ = (("place", ctypes.c_int32 * 2), ("others", ctypes.c_char_p * 3))

    library, y = ctypes.CDLL(out / "lib/liblaunchers.so"), ctypes.c_int32()
    queue = Queue((3, -1), (None, b"sim32", None))
    statuses = [
        library.launchers_fill((ctypes.c_int64 * 2)(ctypes.addressof(y), how), queue)
        for how in (twice, 0, 4)
    ]
    assert (statuses, y.value) == ([0, 2, 2], 2)


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("= plus", "= plsu", "k.cu.j2:4: error: unknown word 'plsu'"),
        ("how: [minus, plus, twice]", "other: [1]", "no axis has the words"),
        ("plus, twice]", "plus, twice, PLUS]", "one name in C's enum"),
    ],
)
def test_a_wrong_word_is_refused(tmp_path, old, new, part):
    result = warpbuild("build", write_project(tmp_path, {"k": FILL.replace(old, new)}, "sim32"))
    assert result.status == 1
    assert part in result.err


def test_every_choice_is_tested(tmp_path):
    result = warpbuild("test", write_project(tmp_path, {"convolve": CONVOLVE, "fill": FILL}))
    assert result.status == 0, result.err
    assert "2 of 2 variants ran" in result.out
    assert "3 of 3 variants ran" in result.out


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("sizeof(Tile)", "sizeof(Tlie)", "k.cu.j2:8: error"),
        ("sizeof(Tile)", "0.75", "k.cu.j2:8: error"),
        ("sizeof(Tile)", "~0ull", "k.cu.j2:8: error"),
        ("let:", "build_if: bytes < 100\nlet:", "which depends on the compiled code"),
        ("T: [f16, f64]", "T: [f16]\n  bytes: [1]", "but also an axis"),
    ],
)
def test_a_wrong_cpp_constant_is_refused(tmp_path, old, new, part):
    result = warpbuild("build", write_project(tmp_path, {"k": SIZED.replace(old, new)}, "sim32"))
    assert result.status == 1
    assert part in result.err
