"""wb/sort.h and wb/select.h, from a user's templates."""

import re

import ml_dtypes
import numpy as np
import pytest
from projects import REPOSITORY, SIMULATORS, build, load, write_project

FLOATS = (np.float16, ml_dtypes.bfloat16, np.float32, np.float64)
OTHERS = (np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64, np.bool_)

KEYS = """
    {#---
    includes: [wb/sort.h]
    args:
      x: in T[n]
      descending: bool
      keys: out u64[n]
      back: out T[n]
    variants:
      T: [f16, bf16, f32, f64, i8, u8, i16, i32, u32, i64, u64, bool]
    launch: {block: n, grid: 1}
    ---#}
    {{ kernel }} {
      keys[threadIdx.x] = wb::sort_key(x[threadIdx.x], descending);
      back[threadIdx.x] = wb::from_sort_key<T>(keys[threadIdx.x], descending);
    }
"""

# In global memory, with values that are structs, in a block of two dimensions.
SORT_PAIRS = """
    {#---
    includes: [wb/sort.h]
    args:
      keys: inout u8[room]
      values: inout f32[room, 2]
      count: i32
      width: i32
    launch: {block: [width, 4], grid: 1}
    ---#}
    {{ kernel }} {
      __shared__ wb::sort_counters counters[1024 / wb::warp_size];
      wb::block_sort<3>(keys, reinterpret_cast<float2 *>(values), count, counters);
    }
"""

SELECT = """
    {#---
    includes: [wb/select.h]
    args:
      keys: in u64[n]
      k: i32
      width: i32
      kth: out i32[4, width]
      lowest: out i32[k]
    launch: {block: [width, 4], grid: 1}
    ---#}
    {{ kernel }} {
      const auto key_of = [&](int i) { return keys[i]; };
      kth[threadIdx.y * width + threadIdx.x] = wb::block_select(key_of, n, k);
      wb::block_select_lowest(key_of, n, k, [&](int slot, int i) { lowest[slot] = i; });
    }
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    manual = (REPOSITORY / "docs/reference/device-api.md").read_text()
    documented = re.search(r"## Sorting and selection.*?```jinja\n(.*?)```", manual, re.DOTALL)[1]
    templates = {"keys_of": KEYS, "sort_pairs": SORT_PAIRS, "select": SELECT, "argsort": documented}
    return load(build(write_project(tmp_path_factory.mktemp("sorting"), templates)))


@pytest.fixture(params=SIMULATORS)
def lib(request, built):
    with built.use(request.param):
        yield built


def rising(dtype):
    """Distinct values of a dtype, its extremes among them."""
    if dtype == np.bool_:
        return np.array([False, True])
    if np.issubdtype(dtype, np.integer):
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array(sorted({least, least + 1, 0, 1, most // 2, most // 2 + 1, most}), dtype)
    info = ml_dtypes.finfo(dtype)
    positive = np.array([info.smallest_subnormal, 1, info.max, np.inf], np.float64)
    return np.array([*-positive[::-1], 0, *positive, np.nan]).astype(dtype)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", FLOATS + OTHERS)
def test_keys_follow_values_and_give_them_back(lib, dtype, descending):
    x = rising(dtype)
    keys, back = lib.keys_of(x, descending)
    assert keys.tolist() == sorted(set(keys.tolist()), reverse=descending)
    assert int(keys.max()) < 256**x.itemsize
    assert all(a == b or (a != a and b != b) for a, b in zip(back, x, strict=True))


@pytest.mark.parametrize("dtype", FLOATS)
def test_zeros_share_a_key_and_so_do_nans(lib, dtype):
    x = np.array([0.0, -0.0, np.nan, -np.nan, np.inf]).astype(dtype)
    x.view(f"u{x.itemsize}")[-1] += 1
    keys, _ = lib.keys_of(x, False)
    assert keys[0] == keys[1]
    assert keys[2] == keys[3] == keys[4]


@pytest.mark.parametrize("n", [0, 1, 255, 257, 1024])
def test_the_documented_sort(lib, n):
    x = np.random.default_rng(n).normal(size=(2, n)).round(1).astype(np.float32)
    np.testing.assert_array_equal(lib.argsort(x), np.argsort(x, kind="stable"))


@pytest.mark.parametrize(("width", "count"), [(16, 192), (48, 100), (256, 3071)])
def test_sorting_in_any_block_of_whole_warps(lib, width, count):
    rng = np.random.default_rng(0)
    keys = rng.choice(np.array([0, 1, 7, 128, 254, 255], np.uint8), 3 * 4 * width)
    values = rng.normal(size=(len(keys), 2)).astype(np.float32)
    order = np.argsort(keys[:count], kind="stable")
    expected = keys[order], values[order]
    lib.sort_pairs(keys, values, count, width)
    np.testing.assert_array_equal(keys[:count], expected[0])
    np.testing.assert_array_equal(values[:count], expected[1])


@pytest.mark.parametrize("distinct", [1, 5, 100_000])
@pytest.mark.parametrize(("width", "n"), [(16, 1), (16, 1500), (48, 700), (256, 9000)])
def test_selection(lib, width, n, distinct):
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(2**64, size=distinct, dtype=np.uint64), n)
    order = np.argsort(keys, kind="stable")
    for k in {1, n // 2 + 1, n}:
        kth, lowest = lib.select(keys, k, width)
        assert (kth == order[k - 1]).all()
        np.testing.assert_array_equal(lowest[np.argsort(keys[lowest], kind="stable")], order[:k])


def test_the_simulator_reports_misuse(lib):
    keys, values = np.zeros(200, np.uint8), np.zeros((200, 2), np.float32)
    wide_keys = np.zeros(5, np.uint64)
    for call, message in [
        (lambda: lib.sort_pairs(keys, values, 10, 9), "block_sort needs a block of whole warps"),
        (lambda: lib.sort_pairs(keys, values, 193, 16), "more keys than it can hold"),
        (lambda: lib.select(wide_keys, 1, 9), "selection needs a block of whole warps"),
        (lambda: lib.select(wide_keys, 6, 16), "a k from 1 to the number of keys"),
    ]:
        with pytest.raises(lib.DeviceError, match=message):
            call()
