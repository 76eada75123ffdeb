// Finds the longest run of equal keys in a sorted row.
#pragma once

namespace sorting {

// Scores a place by how many equal keys come before it, and then by how early it is. The best place
// is therefore the last of the first longest run.
__device__ inline uint64_t score(uint32_t earlier_ties, uint32_t place) {
  return uint64_t(earlier_ties) << 32 | ~place;
}

__device__ inline uint32_t place_of(uint64_t score) { return ~uint32_t(score); }

// The best score of the block, whose threads each look at PerThread places from their own `first`.
template <int PerThread, class Key>
__device__ uint64_t best_score(const Key *keys, unsigned n, unsigned first) {
  uint64_t best = 0;
  if (first < n) {
    Key key = keys[first];
    unsigned run_start = first;
    for (unsigned low = first > 0 && keys[first - 1] == key ? 0 : first; low < run_start;) {
      const unsigned middle = (low + run_start) / 2;
      if (keys[middle] == key)
        run_start = middle;
      else
        low = middle + 1;
    }
#pragma unroll 1
    for (unsigned i = first; i < min(first + PerThread, n); i++) {
      if (keys[i] != key) key = keys[i], run_start = i;
      best = max(best, score(i - run_start, i));
    }
  }
  return wb::block_max(best);
}

}  // namespace sorting
