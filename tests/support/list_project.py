"""A kernel with lists, and a check of it that any device can run."""

import numpy as np

AXPY = """
{#---
includes: [index.cuh]
args:
  x: in list T[*n]
  y: inout list T[*n]
  blocks: inout i32[]
  alpha: i32 = 2
variants:
  T: [i32, i64]
  per_thread: [4, 1]
run_if: n % per_thread == 0
let: {threads: n // per_thread}
launch: {block: 64, grid: "min(ceil_div(threads, 64), 3)"}
---#}
{{ kernel }} {
  for (int i = first_index(); i < threads; i += gridDim.x * 64)
    for (int k = i * {{ per_thread }}; k < (i + 1) * {{ per_thread }}; k++) y[k] += alpha * x[k];
  if (threadIdx.x == 0) atomicAdd(blocks, 1);
}
"""
FILES = {
    "templates/index.cuh": "__device__ int first_index() { return blockIdx.x * 64 + threadIdx.x; }"
}


def check_axpy(call, count=200):
    """More items than one launch holds, with both variants and some empty ones."""
    rng = np.random.default_rng(0)
    sizes = [0, 1000, *rng.choice([0, 1, 3, 4, 65, 260, 333], count - 2)]
    x, y = ([rng.integers(-99, 99, n, np.int32) for n in sizes] for _ in range(2))
    expected, blocks = [b + 3 * a for a, b in zip(x, y, strict=True)], np.zeros((), np.int32)
    call(x, y, blocks, 3)
    np.testing.assert_array_equal(np.concatenate(y), np.concatenate(expected))
    assert blocks == sum(min(-(-(n if n % 4 else n // 4) // 64), 3) for n in sizes)
