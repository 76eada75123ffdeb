# The variants and launches of normalize.j2. A template provides `rows` and `cols`, and says in
# `whole_vectors` whether every row is aligned, 16-byte vectors.
includes: [held_row.cuh, welford.cuh, affine.cuh]
variants:
  T: [f32, f16, bf16]
constants:
  held_vectors: 0  # of a thread, in the case `registers`
let:
  parts: 0
  vectors: cols * sizeof(T) // 16
  wanted: max(1, ceil_div(vectors, per_thread))
  prefetches: rows * vectors >= 1 << 22
  ahead: ceil_div(4 << 20, max(1, cols * sizeof(T))) if prefetches else 0  # rows
cases:
  # A row is one tile, and is held as floats. That takes less arithmetic than `resident`.
  registers:
    constants: {per_thread: held_vectors}
    tunable: {per_thread: [2, 4], taken: [2, 3, 4], prefetches: [false, true]}
    build_if: held_vectors > 0
    let:
      taken: min(2, per_thread) if vectors <= 16 else per_thread  # vectors, by a thread
      wanted: max(1, ceil_div(vectors, taken))
      prefetches: rows * vectors >= 1 << 19
      threads: next_pow2(wanted) if wanted <= warp_size else round_up(wanted, warp_size)
      rows_per_block: 128 // threads if threads <= warp_size else 1
    # A larger block would have a multiprocessor to itself, which would idle while it loads.
    run_if:
      - whole_vectors and 0 < vectors and taken <= per_thread
      - wanted <= 512 and rows * threads < 1 << 31
    launch:
      block: [threads, rows_per_block]
      grid: ceil_div(rows, rows_per_block)
      max_threads: 512
  # A row stays on the chip. What registers cannot hold is in shared memory, less 1 KiB for the
  # reduction. Small blocks share a multiprocessor, so that one loads while another waits.
  resident:
    variants: {is_aligned: [true, false]}
    constants: {per_thread: 4}
    let:
      most_threads: 256 if vectors <= 4096 else 512 if vectors <= 8192 else 1024
      threads: >-
        next_pow2(wanted) if wanted <= warp_size
        else min(round_up(wanted, warp_size), most_threads)
      rows_per_block: 128 // threads if threads <= warp_size else 1
      cached: max(0, min(vectors - threads * per_thread, device.max_shared_bytes // 16 - 64))
    run_if:
      - whole_vectors or not is_aligned
      - vectors <= 4096 or vectors <= 32768 and 2 * rows >= device.multiprocessors
    launch:
      block: [threads, rows_per_block]
      grid: min(ceil_div(rows, rows_per_block), 1024 * device.multiprocessors)
      shared: 16 * cached
  # Rows too long to keep, or too few to fill the chip: several blocks each, and two reads.
  split:
    constants: {threads: 512, per_thread: 2}
    let:
      parts: min(ceil_div(cols * sizeof(T), 32768), threads)
      span: round_up(ceil_div(cols, parts), 64)
    steps:
      moments: &each_part {block: threads, grid: rows * parts}
      write: *each_part
