# The variants and launch of a kernel on attention's scores, T[batch, heads, queries, keys]. Its
# template sets `inputs`, how many such tensors it reads, and says when it can use `whole_vectors`.
includes: attention.cuh
variants:
  T: [f32, f16, bf16]
  whole_vectors: [true, false]
constants:
  width: 16 // sizeof(T)
  per_thread: 4 if whole_vectors and inputs == 1 else 2
let:
  rows: batch * heads * queries
  vectors: max(1, keys // width)
  # Part or all of a warp for a short row. While lanes are spare, each takes less.
  lanes: min(next_pow2(ceil_div(vectors, 2)), warp_size)
  # A block for a long one. Two smaller blocks overlap better, while both rows fit on the chip.
  warps: min(ceil_div(vectors, per_thread * warp_size), (512 if vectors * inputs <= 8192 else 1024) // warp_size)
  threads: lanes * warps
  rows_per_block: 128 // lanes if warps == 1 else 1
  room: (device.max_shared_bytes - 1024) // (16 * inputs)  # 1 KiB is left for the reductions
  cached: max(0, min(vectors - threads * per_thread, room))
launch:
  block: [threads, rows_per_block]
  grid: min(ceil_div(rows, rows_per_block), 1024 * device.multiprocessors)
  shared: 16 * inputs * cached
