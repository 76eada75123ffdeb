// Finds the longest run of equal keys in a sorted row.
#pragma once

#include "bisect.cuh"

namespace sorting {

// Scores a place by how many equal keys come before it, and then by how early it is. The best place
// is therefore the last of the first longest run.
__device__ inline uint64_t score(uint32_t earlier_ties, uint32_t place) {
  return uint64_t(earlier_ties) << 32 | ~place;
}

__device__ inline uint32_t place_of(uint64_t score) { return ~uint32_t(score); }

// The best score among the block's places, which begin at `start`. Each thread takes PerThread.
template <int PerThread, class Key>
__device__ uint64_t best_score(const Key *keys, unsigned n, unsigned start) {
  const unsigned first = start + threadIdx.x * PerThread;
  uint64_t best = 0;
  if (first < n) {
    Key key = keys[first];
    unsigned run_start = first;
    // If the run began before this thread's places, bisection finds where.
    if (first > 0 && keys[first - 1] == key)
      run_start = bisect(0u, first, [&](unsigned i) { return keys[i] != key; });
#pragma unroll 1
    for (unsigned i = first; i < min(first + PerThread, n); i++) {
      if (keys[i] != key) run_start = i;
      key = keys[i];
      best = max(best, score(i - run_start, i));
    }
  }
  return wb::block_max(best);
}

}  // namespace sorting
