// wb::block_select, with a row shared among blocks: blockIdx.y is the row, and blockIdx.x the part.
#pragma once

#include <wb/select.h>

namespace sorting {

template <class T>
class SplitSelect {
  using Key = wb::sort_key_t<T>;
  using Cut = wb::detail::cut<Key>;
  static constexpr int passes = sizeof(Key), digits = wb::detail::digit_values;

 public:
  // `row_counts` starts as zeros, and has each pass's counts. `part_counts` has the latest pass's.
  __device__ SplitSelect(const T *x, unsigned n, int k, uint32_t *row_counts, uint32_t *part_counts)
      : k(k),
        start(n / gridDim.x * blockIdx.x),
        length(blockIdx.x + 1 < gridDim.x ? n / gridDim.x : n - start),
        part(x + int64_t(blockIdx.y) * n + start),
        row_counts(row_counts + blockIdx.y * passes * digits),
        part_counts(part_counts + blockIdx.y * gridDim.x * digits) {}

  __device__ __forceinline__ void count(int pass) const {
    __shared__ uint32_t counts[digits];
    const unsigned digit = threadIdx.x;
    if (digit < digits) counts[digit] = 0;
    wb::detail::count_tied(key_of(), length, cut_after(pass), shift_of(pass), counts);
    __syncthreads();
    if (digit >= digits) return;
    part_counts[blockIdx.x * digits + digit] = counts[digit];
    if (counts[digit]) atomicAdd(&row_counts[pass * digits + digit], counts[digit]);
  }

  // After every pass: the k-th key's position in the row, or -1 if another part has it.
  __device__ __forceinline__ int locate() const {
    Cut at = cut_after(passes);
    const uint32_t *ties = part_counts + wb::detail::digit_at(at.prefix, 0);
    int earlier = 0;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < blockIdx.x; i += blockDim.x) earlier += ties[i * digits];
    at.wanted -= wb::block_sum(earlier);
    if (at.wanted < 1 || at.wanted > int(ties[blockIdx.x * digits])) return -1;
    return start + wb::detail::last_wanted(key_of(), length, at);
  }

 private:
  static __device__ int shift_of(int pass) { return (passes - 1 - pass) * wb::detail::digit_bits; }

  __device__ auto key_of() const {
    return [part = part](unsigned i) { return wb::sort_key(part[i]); };
  }

  // Has a barrier.
  __device__ __forceinline__ Cut cut_after(int passes_done) const {
    __shared__ Cut found;
    if (wb::detail::among_first_warps(1)) {
      Cut at{0, 0, k, 0};
#pragma unroll 1
      for (int pass = 0; pass < passes_done; pass++)
        at = wb::detail::narrow(at, shift_of(pass), row_counts + pass * digits);
      if (threadIdx.x == 0) found = at;
    }
    __syncthreads();
    return found;
  }

  int k;
  unsigned start, length;
  const T *part;
  uint32_t *row_counts, *part_counts;
};

}  // namespace sorting
