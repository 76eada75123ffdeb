# The variants and launches of the backwards that are built on strip.cuh.
includes: [columns.cuh, strip.cuh]
variants:
  T: [f32, f16, bf16]
constants:
  per_thread: 12 if T == f32 else 16  # as many columns as registers allow
  most_threads: 512
# A block keeps a strip of columns' sums in registers, while it goes down its part of the rows.
let:
  strips: ceil_div(cols, per_thread * most_threads)
  wanted: max(1, ceil_div(cols, per_thread * max(strips, 1)))
  across: next_pow2(wanted) if wanted <= warp_size else round_up(wanted, warp_size)
  resident: 2 if across <= warp_size else 1  # blocks on a multiprocessor
  down: min(prev_pow2(most_threads // resident // across), next_pow2(max(rows, 1)))
  parts: min(ceil_div(rows, down), max(1, resident * device.multiprocessors // max(strips, 1)))
  ahead: parts * down if strips == 1 else rows  # rows, to those that a block prefetches
  # The last step adds up the parts, four columns to a thread.
  padded_cols: round_up(cols, 4)
  across_parts: warp_size if parts <= 32 else 8 if cols < 4096 else 16
steps:
  strip_sums:
    if: per_thread <= 16 and strips > 1  # only then is a row read twice
    block: [across, down]
    grid: [strips, parts]
    max_threads: most_threads
  inputs:
    block: [across, down]
    grid: [strips, parts]
    max_threads: most_threads
  parameters:
    block: [across_parts, 256 // across_parts]
    grid: ceil_div(cols, 4 * across_parts)
    max_threads: 256
