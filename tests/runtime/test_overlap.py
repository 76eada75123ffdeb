"""Tensors that share memory: a call is refused exactly if the kernel could see its own writes."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided
from projects import build, load, write_files, write_project
from tools import cc, run

SCALE = """
{#---
args:
  x: in f32[n]
  factor: f32
  y: out f32[n]
  count: inout f32[m] = none
  spare: scratch f32[n]
launch: {block: 64, grid: ceil_div(n, 64)}
---#}
{{ kernel }} {
  const int64_t i = blockIdx.x * 64 + threadIdx.x;
  if (i < n) y[i] = spare[i] = x[i] * factor;
}
"""
VIEWS = """
{#---
args:
  x: in strided T[a, b, c]
  y: out strided i16[d, e, f]
variants: {T: [u8, i16, i64]}
launch: {block: 1, grid: 1}
---#}
{{ kernel }} {}
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overlap")
    return build(write_project(folder, {"scale": SCALE, "views": VIEWS}, "sim64", name="over"))


@pytest.fixture(scope="module")
def lib(out):
    package = load(out)
    with package.use("sim64"):
        yield package


@pytest.mark.parametrize("ones", [np.ones, torch.ones])
def test_a_shifted_output_is_refused_and_the_same_view_is_not(lib, ones):
    a = ones(8, dtype=np.float32 if ones is np.ones else torch.float32)
    for x, y in ((a[:-1], a[1:]), (a[1:], a[:-1]), (a[:4], a[3:7])):
        with pytest.raises(ValueError, match="'y' is written, and shares memory with 'x'"):
            lib.scale(x, 2.0, y=y)
    with pytest.raises(ValueError, match="shares memory with 'x'"):
        lib.plan("scale", a[1:], 2.0, y=a[:-1])
    lib.scale(a, 2.0, y=a[:])
    lib.scale(a[:4], 3.0, y=a[4:])
    assert a.tolist() == [2] * 4 + [6] * 4


def test_two_written_tensors_share_nothing(lib):
    x, y = np.ones((2, 8), "f4")
    with pytest.raises(ValueError, match="the kernel writes both"):
        lib.scale(x, 2.0, y, y=y)
    assert lib.scale(x, 2.0, y[3:3], y=y)[0] == 2


def test_interleaved_views_of_a_large_array_are_told_apart(lib):
    a = np.empty((512, 256, 384), "i2")
    for x, y in (
        (a[..., ::2], a[..., 1::2]),
        (a[..., :128], a[..., 128:]),
        (a[:, ::2], a[::-1, 1::2].T),
        (a[::2, 1::3, ::5], a[1::4, ::7, 3::2]),
    ):
        assert lib.views(x, y=y) is y
    with pytest.raises(ValueError, match="shares memory"):
        lib.views(a[..., :129], y=a[..., 128:])
    with pytest.raises(ValueError, match="one of its elements shares memory with another"):
        lib.views(a, y=torch.zeros(3, 1, 4, dtype=torch.int16).expand(3, 2, 4))


MEMORY = np.zeros(1024, np.int64)


@st.composite
def view(draw, dtypes):
    elements = MEMORY.view(draw(st.sampled_from(dtypes)))
    start = (4096 + draw(st.integers(-24, 24))) // elements.itemsize
    shape = draw(st.tuples(*[st.integers(1, 4)] * 3))
    strides = draw(st.tuples(*[st.integers(-13, 13)] * 3))
    return as_strided(elements[start:], shape, [elements.itemsize * step for step in strides])


def addresses(array):
    """Of every byte, in the order of the elements."""
    starts = np.tensordot(array.strides, np.indices(array.shape), 1).ravel() + array.ctypes.data
    return [start + byte for start in starts.tolist() for byte in range(array.itemsize)]


@settings(max_examples=600)
@given(view(["u1", "i2", "i8"]), view(["i2"]))
def test_any_two_views_are_judged_as_a_list_of_their_bytes_would_be(lib, x, y):
    read, written = addresses(x), addresses(y)
    in_place = read == written and x.itemsize == y.itemsize
    if len(set(written)) == len(written) and (in_place or not set(read) & set(written)):
        lib.views(x, y=y)
    else:
        with pytest.raises(ValueError, match="shares memory"):
            lib.views(x, y=y)


def test_from_c_with_the_workspace_too(out, tmp_path):
    program = """
        #include <over.h>
        #include <stdio.h>

        static float a[200] = {1, 1, 1, 1, 1}, workspace[200];

        static void call(float *y, float *memory) {
          const over_scale_args args = {.x = a, .factor = 2, .y = y, .n = 4,
                                        .workspace = memory, .workspace_bytes = 700};
          const over_status status = over_scale(&args, over_sim("sim64"));
          puts(status == OVER_INVALID_ARGUMENT ? over_last_error() : status ? "other" : "ran");
        }

        int main(void) {
          call(a + 1, workspace), call(a, a + 3), call(a, a + 4);
          printf("%g\\n", a[3]);
        }
    """
    write_files(tmp_path, {"main.c": program})
    link = f"-L{out}/lib", "-lover", f"-Wl,-rpath,{out}/lib"
    cc(tmp_path / "main.c", f"-I{out}/include", *link, "-o", tmp_path / "main")
    shifted, workspace, *rest = run(tmp_path / "main").splitlines()
    assert "'y' is written, and shares memory with 'x'" in shifted
    assert "'workspace' shares memory with 'x'" in workspace
    assert rest == ["ran", "2"]
