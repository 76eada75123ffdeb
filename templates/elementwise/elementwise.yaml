# The launch of a kernel built on elementwise.cuh, over `n` elements. If a tensor's dtype is wider
# than T, the template sets `widest`.
includes: elementwise.cuh
variants:
  T: [f32, f16, bf16]
constants:
  threads: 256
  widest: sizeof(T)
  tile: threads * 2 * 16 // widest  # two vectors for each thread
launch:
  block: threads
  grid: min(ceil_div(n, tile), 1024 * device.multiprocessors)
