# What the loss and its gradient share: a group of threads for each cell's row of logits.
# A template says about how many `tiles` it cuts a row into.
includes: [lattice.cuh, log_sum_exp.cuh, rowwise.cuh]
variants:
  T: [f32, f16, bf16]
constants:
  per_thread: 4  # vectors in a tile
let:
  threads: min(max(next_pow2(ceil_div(v * sizeof(T), 16 * per_thread * tiles)), 4), 256)
  rows_per_block: 1 if threads > warp_size else 128 // threads
  blocks: min(ceil_div(t * u, rows_per_block), 1 << 22)  # for each sample
require:
  - blank >= 0 and blank < v
  - t >= 1 and u >= 1
  - max(t * u, v) < 1 << 30
