# The launch of a kernel on attention's scores, T[batch, heads, queries, keys]: part of a warp, a
# warp or a block for each row, as its length needs. What a block's registers cannot hold is read
# twice, the second time mostly from the L2 cache.
includes: attention.cuh
variants:
  T: [f32, f16, bf16]
constants:
  width: 16 // sizeof(T)
  per_thread: 4  # vectors of each input
  most_threads: 1024
let:
  rows: batch * heads * queries
  wanted: max(ceil_div(keys // width, per_thread), 1)
  threads: >-
    next_pow2(wanted) if wanted <= warp_size else min(round_up(wanted, warp_size), most_threads)
  rows_per_block: 128 // threads if threads <= warp_size else 1
launch:
  block: [threads, rows_per_block]
  grid: min(ceil_div(rows, rows_per_block), 1024 * device.multiprocessors)
  max_threads: most_threads
