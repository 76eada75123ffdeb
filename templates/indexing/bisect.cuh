#pragma once

// The first index in [low, high) that is not `before`, or `high`. All those that are come first.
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
