# The variants of a kernel built on nhwc.cuh, and the sizes of its launches.
includes: nhwc.cuh
variants:
  T: [f32, f16, bf16]
cases:
  wide:
    constants: {width: 16 // sizeof(T)}
    run_if: pixels * c % width == 0
  narrow:
    constants: {width: 1}
constants:
  batch: 4 if width > 1 else 8  # rows that a thread has in flight
  reduce_threads: 256
  reducing_blocks: 2  # on each multiprocessor
  map_threads: 128
let:
  # Pixels are folded into rows of whole vectors and, if those take several strips, whole strips.
  most_across: 16 if width > 1 else warp_size
  twos_of_c: max(1, c & -c)  # the largest power of two that divides c
  least_fold: ceil_div(width, twos_of_c)
  strip_fold: min(ceil_div(most_across * width, twos_of_c), max(least_fold, pixels & -pixels))
  fold: strip_fold if c * least_fold > most_across * width else least_fold
  vectors: c * fold // width
  across: min(next_pow2(max(vectors, 1)), most_across)
  strips: ceil_div(vectors, across)
  # A reduction has few blocks, which leaves little to merge. A map has one for each turn.
  reduce_down: reduce_threads // across
  reduce_turns: ceil_div(pixels // fold, batch * reduce_down)
  most_parts: reducing_blocks * device.multiprocessors // max(strips, 1)
  reduce_parts: max(1, min(reduce_turns // 2, most_parts))
  parts: fold * reduce_parts
  lanes: min(next_pow2(parts), warp_size)  # that merge a channel's parts
  map_down: map_threads // across
  map_parts: ceil_div(pixels // fold, batch * map_down)
