# What the two forwards add to attention.yaml. Each sets `all_aligned`.
extends: attention.yaml
variants:
  in_registers: [true, false]
let:
  per_query: ceil_div(1 << 62, max(queries, 1))  # see divisor.cuh
  per_head: ceil_div(1 << 62, max(heads, 1))
  ahead: ceil_div(2 << 20, max(1, keys * sizeof(T)))  # rows, to those that a block prefetches
  blocks: ceil_div(rows, rows_per_block)
run_if: >-
  not in_registers
  or wanted <= most_threads and keys % width == 0 and all_aligned and rows * threads < 1 << 31
launch:
  grid: blocks if in_registers else min(blocks, 1024 * device.multiprocessors)
