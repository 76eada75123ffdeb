#pragma once

// The first index in [low, high) that is not `before`, or `high`. Those that are must come first.
template <class Index, class Before>
__device__ Index bisect(Index low, Index high, Before before) {
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    if (before(middle))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// The same for a whole warp, whose lanes probe together. It takes far fewer rounds.
template <class Before>
__device__ int64_t warp_search(int64_t low, int64_t high, Before before) {
  while (low < high) {
    const int64_t step = (high - low) / wb::warp_size + 1;
    const int64_t probe = low + step * (wb::lane_id() + 1) - 1;
    low += step * wb::popcount(wb::ballot(probe < high && before(probe)));
    high = min(high, low + step - 1);
  }
  return low;
}
