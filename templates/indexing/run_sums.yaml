# Sorts `n` indices into a table of `rows` rows, and then sums each index's rows of `d` values.
# The template has the step's body, and the scratch `partial_sums`.
extends: ../common/radix_sort.yaml
includes: [radix_sort.cuh, run_sums.cuh]
variants:
  T: [f32, f16, bf16]
constants:
  Key: u32
  fan_in: 32
let:
  sort_length: n
  key_bits: log2(max(rows, 1)) + 1  # `rows` is the key of what is skipped
steps:
  sum_runs:
    repeat: log2(max(n - 1, 1)) // log2(fan_in) + 1
    block: 256
    min_blocks: 4
    grid: min(ceil_div(n, 192) * ceil_div(d, 64), 8 * device.multiprocessors)
