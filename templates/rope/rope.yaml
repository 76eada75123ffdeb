# The variants and launch of a kernel built on rope.j2. Its template binds `h`, `d`, `r` and
# `tokens`, and says in `run_if` when its tensors can be moved `width` elements at a time.
includes: [rope.cuh, row_groups.cuh]
variants:
  T: [f32, f16, bf16]
  width: [8, 4, 2, 1]
constants:
  bytes: width * sizeof(T)
  heads_per_thread: 4
  threads: 256
build_if: bytes == 16 or bytes <= 4
let:
  whole_vectors: r % (2 * width) == 0 and d % width == 0
  pairs: ceil_div(d, 2 * width)  # of vectors, in a head
  groups: ceil_div(h, heads_per_thread)
  items: max(groups * pairs, 1)  # in a token
  token_threads: ceil_div(items, ceil_div(items, threads))
  block_tokens: threads // token_threads
  ahead: ceil_div(2 << 20, max(1, h * d * sizeof(T)))  # tokens, to the one that is prefetched
require: [r % 2 == 0, r <= d, h * d < 1 << 30]
launch:
  block: [token_threads, block_tokens]
  max_threads: threads
  grid: min(ceil_div(tokens, block_tokens), 1 << 22)
