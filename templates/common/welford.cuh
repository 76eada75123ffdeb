// Mean and variance by Welford's method, which a large mean does not spoil as it does a sum of
// squares.
#pragma once

struct Moments {
  float count = 0, mean = 0;
  float m2 = 0;  // the sum of squared distances from the mean

  // Takes in those of N values whose bit in `mask` is set, of which there must be one. Distances
  // are from the mean so far or, at first, from one of the values, so little cancels.
  template <int N, class Values>
  __device__ __forceinline__ void add(const Values &values, unsigned mask) {
    if (count == 0)
      for (int k = 0; k < N; k++) mean = mask >> k & 1 ? values[k] : mean;
    float sum = 0, squares = 0;
    for (int k = 0; k < N; k++) {
      const float distance = mask >> k & 1 ? values[k] - mean : 0;
      sum += distance, squares += distance * distance;
    }
    count += __popc(mask);
    const float shift = sum * wb::fast_reciprocal(count);
    mean += shift, m2 += squares - shift * sum;
  }

  // Welford's update. `share` is 1 over the new count, which the caller keeps and sets at the end:
  // a thread's columns then share one division.
  __device__ void add_uncounted(float value, float share) {
    const float distance = value - mean;
    mean += distance * share;
    m2 += distance * (value - mean);
  }

  __device__ float variance() const { return m2 / count; }
  __device__ float unbiased_variance() const { return m2 / fmaxf(count - 1, 1); }
};

// Merges two parts. An empty one, which must hold zeros, changes nothing.
__device__ inline Moments operator+(const Moments &a, const Moments &b) {
  const float count = a.count + b.count, distance = b.mean - a.mean;
  const float share = a.count > 0 ? b.count * wb::fast_reciprocal(count) : 1;
  return {count, a.mean + distance * share, a.m2 + b.m2 + distance * share * a.count * distance};
}
