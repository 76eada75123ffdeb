"""`warpbuild test` passes working kernels, and catches each bug that is seeded into one."""

import pytest
from projects import warpbuild, write_project

pytestmark = pytest.mark.slow

ROW_SUM = """\
{#---
args:
  x: in f32[rows, cols]
  y: out f32[rows]
launch: {block: warp_size, grid: rows}
---#}
{{ kernel }} {
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += x[blockIdx.x * cols + c];
  for (int d = warpSize / 2; d > 0; d /= 2) sum += __shfl_down(sum, d);
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}
"""
ROW_MAX = """\
{#---
args:
  x: in f32[rows, cols]
  y: out f32[rows]
launch: {block: warp_size, grid: rows}
---#}
{{ kernel }} {
  float top = -INFINITY;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) top = fmaxf(top, x[blockIdx.x * cols + c]);
  top = wb::warp_max(top);
  if (threadIdx.x == 0) y[blockIdx.x] = top;
}
"""
TOTAL = """\
{#---
args:
  x: in i32[n]
  total: out zeroed i32[]
launch: {block: 256, grid: "ceil_div(n, 256)"}
---#}
{{ kernel }} {
  __shared__ int sums[256 / warpSize];
  const int i = blockIdx.x * 256 + threadIdx.x, lane = threadIdx.x & (warpSize - 1);
  const int sum = wb::warp_sum(i < n ? x[i] : 0);
  if (lane == 0) sums[threadIdx.x / warpSize] = sum;
  __syncthreads();
  if (threadIdx.x < 256 / warpSize) atomicAdd(total, sums[threadIdx.x]);
}
"""
COUNT = """\
{#---
args:
  x: in i32[n]
  count: out zeroed i32[]
launch: {block: 128, grid: "ceil_div(n, 128)"}
---#}
{{ kernel }} {
  const int i = blockIdx.x * 128 + threadIdx.x, lane = threadIdx.x & (warpSize - 1);
  const wb::lane_mask positive = wb::ballot(i < n && x[i] > 0);
  const wb::lane_mask own = wb::lane_mask(1) << lane;
  if (positive & own) atomicAdd(count, 1);
}
"""
MIRROR = """\
{#---
args:
  x: in restrict f32[rows, 128]
  y: out f32[rows, 128]
  staged: scratch f32[rows, 128]
launch: {block: 128, grid: rows}
---#}
{{ kernel }} {
  __shared__ float row[128];
  __shared__ int writers;
  const int t = threadIdx.x, i = blockIdx.x * 128 + t;
  if (t == 0) writers = 0;
  staged[i] = 0;
  y[i] = 0;
  row[t] = x[i];
  __syncthreads();  // the row is whole
  staged[i] += row[127 - t];
  atomicAdd(&writers, 1);
  __syncthreads();  // the row is free
  row[t] = 0;
  y[i] += staged[i] + writers;
}
"""
TWO_STAGES = """\
{#---
args:
  x: in f32[n]
  sums: scratch f32[blocks]
  y: out f32[]
let:
  blocks: ceil_div(n, 1024)
steps:
  gather: {block: 64, grid: blocks}
  finish: {block: warp_size, grid: 1}
---#}
{{ kernel("gather") }} {
  float sum = 0;
  for (int i = threadIdx.x; i < 1024; i += 64)
    if (blockIdx.x * 1024 + i < n) sum += x[blockIdx.x * 1024 + i];
  sum = wb::block_sum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}
{{ kernel("finish") }} {
  float sum = 0;
  for (int i = threadIdx.x; i < blocks; i += warpSize) sum += sums[i];
  for (int d = warpSize / 2; d > 0; d /= 2) sum += __shfl_down(sum, d);
  if (threadIdx.x == 0) *y = sum;
}
"""
CHUNKS = ROW_SUM.replace(
    "c = threadIdx.x; c < cols; c += blockDim.x)",
    "c = 0; c < cols; c++) if (c / 64 % warpSize == threadIdx.x)",
)
FIRST_K = ROW_SUM.replace("  y: out", "  k: i32\n  y: out").replace("c < cols", "c < cols && c < k")
ANY = ROW_SUM.replace("f32", "bool")
ALL = ANY.replace("+= x[", "+= !x[")
WORKING = {"row_sum": ROW_SUM, "row_max": ROW_MAX, "total": TOTAL, "count": COUNT, "mirror": MIRROR}
# A shift by 33 is a fault, but nothing says that `k` may be so large.
WORKING["shifted"] = FIRST_K.replace("= sum;", "= sum * (1 << k);")

WIDTH = "error: the result depends on the warp size"
ORDER = "error: the result depends on the order in which threads run"
# The kernel, what is replaced and by what, and what the report must say.
BUGS = {
    "shuffle_from_16": (ROW_SUM, "warpSize / 2", "16", [WIDTH, "(x=f32[1, 33], y=f32[1])"]),
    "many_blocks": (TWO_STAGES, "warpSize / 2", "16", [WIDTH, "(x=f32[327"]),
    "many_columns": (CHUNKS, "warpSize / 2", "16", [WIDTH, "(x=f32[1, 20"]),
    "large_scalar": (FIRST_K, "warpSize / 2", "16", [WIDTH, "If 'k' cannot have"]),
    "sparse_bools": (ANY, "warpSize / 2", "16", [WIDTH, "nearly all bools false"]),
    "full_bools": (ALL, "warpSize / 2", "16", [WIDTH, "nearly all bools true"]),
    "block_in_warps": (
        MIRROR,
        "block: 128",
        'block: "128 if rows < 9 else 32 * warp_size"',
        ["legal at only one warp size", "block.x is 2048", "(x=f32[9, 128]"],
    ),
    "lane_and_31": (COUNT, "(warpSize - 1)", "31", [WIDTH, "for sim64"]),
    "one_u_shifted": (
        COUNT,
        "wb::lane_mask(1) <<",
        "1u <<",
        [".cu.j2:10: error: a shift by a negative count, or by the width", "thread (32, 0, 0)"],
    ),
    "array_for_64": (
        TOTAL,
        "sums[256 / warpSize]",
        "sums[256 / 64]",
        [".cu.j2:11: error: a 4-byte write past the end of a __shared__ variable", "for sim32"],
    ),
    "block_of_32": (
        ROW_SUM,
        "block: warp_size",
        "block: 32",
        [".cu.j2:10: error: the result depends on a lane that is not there", "for sim64"],
    ),
    # A maximum drops the NaN that an absent lane usually gives.
    "block_of_32_max": (
        ROW_MAX,
        "block: warp_size",
        "block: 32",
        [".cu.j2:10: error: the result depends on a lane that is not there", "for sim64"],
    ),
    "no_barrier_before_read": (
        TOTAL,
        "__syncthreads();",
        "",
        [".cu.j2:13: error: the result depends on uninitialised shared memory"],
    ),
    "no_barrier_before_reuse": (MIRROR, "__syncthreads();  // the row is free", "", [ORDER]),
    "no_atomic": (MIRROR, "atomicAdd(&writers, 1)", "writers += 1", [ORDER, "a shuffled order"]),
    "fresh_shared": (
        MIRROR,
        "if (t == 0) writers = 0;",
        "",
        [".cu.j2:18: error: the result depends on uninitialised shared memory"],
    ),
    "fresh_scratch": (
        MIRROR,
        "staged[i] = 0;",
        "",
        [".cu.j2:17: error: the result depends on uninitialised scratch", "read of 'staged'"],
    ),
    "fresh_output": (
        MIRROR,
        "y[i] = 0;",
        "",
        [".cu.j2:21: error: the result depends on what an output held before the call"],
    ),
    "unwritten_output": (
        ROW_MAX,
        "threadIdx.x == 0",
        "threadIdx.x == 0 && blockIdx.x < 40",
        ["what an output held before the call", "y[40] is nan", "(x=f32[41, 0], y=f32[41])"],
    ),
    "one_too_far": (
        TOTAL,
        "i < n",
        "i <= n",
        [".cu.j2:10: error: a 4-byte read past the end of 'x' (at byte 4 of 4)", "(x=i32[1],"],
    ),
    "assumed_alignment": (
        MIRROR,
        "row[t] = x[i];",
        "if (t < 32) ((float4 *)row)[t] = ((float4 *)&x[i - t])[t];",
        [".cu.j2:15: error: a 16-byte read is misaligned", "one element past an aligned address"],
    ),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    broken = {name: text.replace(old, new) for name, (text, old, new, _) in BUGS.items()}
    folder = write_project(tmp_path_factory.mktemp("seeded"), WORKING | broken, name="seeded")
    result = warpbuild("test", folder)
    assert result.status == 1, result.err
    assert result.out.endswith(f"{len(WORKING)} passed, {len(BUGS)} failed.\n"), result
    return folder


def check(project, kernel, *options):
    return warpbuild(
        "test", project, "--built", project / "build/test", "--kernels", kernel, *options
    )


@pytest.mark.parametrize("kernel", WORKING)
def test_a_working_kernel_passes_with_another_seed(project, kernel):
    result = check(project, kernel, "--seed", 7)
    assert (result.status, result.err) == (0, "")


@pytest.mark.parametrize("bug", BUGS)
def test_a_seeded_bug_is_caught(project, bug):
    result = check(project, bug)
    assert result.status == 1
    for expected in (*BUGS[bug][3], f"The smallest failing call, with --seed 0: {bug}("):
        assert expected in result.err


def test_a_seed_repeats_its_failure(project):
    first, again, other = (check(project, "shuffle_from_16", "--seed", n).err for n in (5, 5, 6))
    assert first == again
    assert first.replace("--seed 5", "--seed 6") != other
