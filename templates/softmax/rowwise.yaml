# The variants and launches of softmax and its siblings. Each template sets these:
#   input_count: how many tensors it reads
#   all_aligned: whether those and the output are aligned to 16 bytes
#   in_registers: how many 16-byte vectors of each input a thread holds
#   cached_inputs: how many of the inputs are kept in shared memory
includes: [rowwise.cuh, packed_rows.cuh, softmax.cuh]
variants:
  T: [f32, f16, bf16]
constants:
  per_thread: in_registers
let:
  vectors: cols * sizeof(T) // 16
  parts: 0
  ahead: ceil_div(2 << 20, max(1, cols * sizeof(T) * input_count))  # rows, to prefetch
cases:
  # Very short rows that lanes cannot share evenly: a thread for each, by way of shared memory.
  packed:
    variants: {most: [2, 4, 8, 14, 24, 36]}
    constants: {threads: 128}
    let:
      tile_rows: threads * max(1, 8192 // max(1, threads * cols * sizeof(T) * input_count))
    run_if:
      - 0 < cols <= most and all_aligned
      - cols * sizeof(T) % 16 != 0 or vectors > 1 and vectors % 2 == 1
    launch:
      block: threads
      grid: min(ceil_div(rows, tile_rows), 1024 * device.multiprocessors)
      shared: input_count * tile_rows * cols * sizeof(T)
  # Short rows: a warp, or a part of one, for each. While lanes are spare, each takes less.
  warp:
    variants: {threads: [1, 2, 4, 8, 16, 32, 64], is_light: [true, false]}
    constants:
      per_thread: 1 if is_light else in_registers if threads == warp_size else in_registers // 2
    build_if:
      - threads <= warp_size
      - is_light == (threads == 1) or threads == 2 and in_registers > 2
    run_if: vectors <= threads * per_thread and (threads > 1 or cols * sizeof(T) <= 16)
    launch:
      block: [threads, 128 // threads]
      grid: min(ceil_div(rows, 128 // threads), 1024 * device.multiprocessors)
  # A block for each row. A half-empty block is slow, so each size serves until the next is full,
  # and keeps the excess in shared memory. Of that, 1 KiB is left for the reductions.
  block:
    variants: {threads: [64, 128, 512, 1024]}
    build_if: threads > warp_size
    let:
      room: (device.max_shared_bytes - 1024) // (16 * cached_inputs)
      cached: max(0, min(vectors - threads * per_thread, room))
    run_if: >-
      (vectors <= threads * per_thread * (1 if threads == 64 else 4) or threads == 1024)
      and (vectors <= 8192 or vectors <= 65536 and 2 * rows >= device.multiprocessors)
    launch:
      block: threads
      grid: min(rows, 1024 * device.multiprocessors)
      shared: 16 * cached_inputs * cached
  # Rows too long to keep on the chip, or too few to fill it: several blocks each, and two reads.
  split:
    constants: {threads: 512}
    let:
      # If that leaves multiprocessors idle, a thread takes less.
      to_fill: min(2 * device.multiprocessors // max(rows, 1), ceil_div(vectors + 1, threads))
      parts: min(max(ceil_div(vectors + 1, threads * per_thread), to_fill), threads)
      span: round_up(ceil_div(cols, parts), 64)
    steps:
      reduce: &each_part {block: threads, grid: rows * parts}
      map: *each_part
