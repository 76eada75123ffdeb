# The scratch and the first two steps of a kernel that sorts keys with their positions, stably and
# with the whole device. radix_sort.j2 has their bodies. The template sets:
#   Key (a constant): a dtype, such as u32 or u64. Keys are unsigned integers of its size.
#   sort_length (a let): how many keys there are, in each of `sort_rows` rows
#   key_bits (a let, optional): every key is below 2^key_bits. Each 8 bits cost a launch, which ends
#     at once if all the keys agree in them.
# A template with `includes` or `require` of its own must repeat these.
includes: [radix_sort.cuh]
require: sort_length < 1 << 31
args:
  sort_keys: scratch Key[2, sort_rows, sort_length]
  sort_positions: scratch u32[2, sort_rows, sort_length]
  # For each pass: a record of 256 words for each row and each tile, and one for the whole pass.
  sort_state: scratch zeroed u32[sort_passes, 1 + sort_rows * (1 + sort_tiles), 256]
constants:
  sort_threads: 512
  sort_per_thread: 8
  sort_tile: sort_threads * sort_per_thread
let:
  sort_rows: 1
  key_bits: 8 * sizeof(Key)
  sort_passes: max(1, ceil_div(key_bits, 8)) if sort_rows * sort_length > 0 else 0
  sort_tiles: ceil_div(sort_length, sort_tile)
  sort_parts: min(sort_tiles, ceil_div(4 * device.multiprocessors, max(sort_rows, 1)))
steps:
  count_digits:
    block: sort_threads
    grid: sort_rows * sort_parts
  sort_by_digit:
    repeat: sort_passes
    block: sort_threads
    grid: sort_rows * sort_tiles
    shared: sort_tile * (sizeof(Key) + 4)
    min_blocks: 2
