# The variants of a kernel built on nchw.cuh, and the sizes of its launches.
includes: nchw.cuh
variants:
  T: [f32, f16, bf16]
cases:
  wide:
    constants: {width: 16 // sizeof(T)}
    run_if: s >= width and n * c * s % width == 0
  narrow:
    constants: {width: 1}
constants:
  map_threads: 128
  map_batch: 2 if width > 1 else 4  # vectors for each thread
let:
  # A reduction has a block for each channel, or several while that leaves the device part empty.
  # Blocks shrink until all run at once, since a last wave of a few would be slow.
  wanted_threads: max(1, ceil_div(n * s, 4 * width))
  room: 1024 // max(2, ceil_div(c, device.multiprocessors))
  threads: max(min(next_pow2(wanted_threads), room) // warp_size, 1) * warp_size
  parts: max(1, min(wanted_threads // threads, 2 * device.multiprocessors // max(c, 1)))
  lanes: min(next_pow2(parts), warp_size)  # that merge a channel's parts
  tiles: ceil_div(n * c * s, map_threads * map_batch * width)
