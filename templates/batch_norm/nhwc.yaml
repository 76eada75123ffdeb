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
  threads: 256
  most_across: 8 if width > 1 else warp_size
  reduce_blocks: 3
  map_blocks: 12
let:
  fold: width // max(1, min(c & -c, width))
  vectors: c * fold // width
  across: min(next_pow2(max(vectors, 1)), most_across)
  down: threads // across
  strips: ceil_div(vectors, across)
  turns: ceil_div(pixels // fold, 4 * down)
  reduce_parts: max(1, min(turns // 2, reduce_blocks * device.multiprocessors // max(strips, 1)))
  map_parts: min(turns, max(1, map_blocks * device.multiprocessors // max(strips, 1)))
  parts: fold * reduce_parts
  lanes: min(next_pow2(parts), warp_size)
