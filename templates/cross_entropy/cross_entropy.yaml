# What the forward and the backward share. Each sets `warps`, how many take a row, and the grid.
includes: [labels.cuh, log_sum_exp.cuh, rowwise.cuh]
variants:
  T: [f32, f16, bf16]
constants:
  per_thread: 4
let:
  vectors: max(1, classes * sizeof(T) // 16)
  lanes: min(next_pow2(ceil_div(vectors, 2)), warp_size)
  rows_per_block: 128 // lanes if warps == 1 else 1
  row_blocks: min(ceil_div(rows, rows_per_block), 1024 * device.multiprocessors)
require:
  - classes < 1 << 31
  - smoothing >= 0 and smoothing <= 1
launch:
  block: [lanes * warps, rows_per_block]
