// Inverts a row's running sum without storing it whole: only the sums up to the end of each short
// segment are kept, and a draw reads its segment of the weights again.
#pragma once

#include "wide.cuh"

namespace sampling {

// A row of weights, cut into segments of Length classes that start on 16-byte boundaries.
template <class T, int Length>
class Row {
 public:
  __device__ Row(const T *weights, int64_t classes)
      : weights(weights), classes(classes), lead(uintptr_t(weights) % 16 / sizeof(T)) {}

  __device__ int64_t first_class(int64_t segment) const { return segment * Length - lead; }

  // Calls visit(i, weight) in order for class first_class(segment) + i, if the row has it.
  template <class Visit>
  __device__ __forceinline__ void each_weight(int64_t segment, Visit visit) const {
    const int64_t first = first_class(segment);
    if (first >= 0 && first + Length <= classes) {
      const auto whole = wide::Packed<T, Length>::load(weights + first);
#pragma unroll
      for (int i = 0; i < Length; i++) visit(i, whole[i]);
    } else {
      const int end = max(min(classes - first, int64_t(Length)), int64_t(0));
#pragma unroll 8
      for (int i = first < 0 ? lead : 0; i < end; i++) visit(i, float(weights[first + i]));
    }
  }

  __device__ float sum(int64_t segment) const {
    float sum = 0;
    each_weight(segment, [&](int, float weight) { sum += weight; });
    return sum;
  }

 private:
  const T *weights;
  int64_t classes;
  int lead;
};

// Closes in on the first class whose running sum exceeds u * total.
struct Search {
  float u, total;
  float passed = 0;  // the weight before the range that is left

  // Fused, so that rounding the product cannot move a draw across a boundary.
  __device__ bool is_exceeded(float sum) const { return fmaf(u, total, -(passed + sum)) < 0; }

  // Of `count` ranges with these running sums, keeps the first that exceeds, or else the last.
  __device__ int narrow(const float *sums, int count) {
    int low = 0, high = count - 1;
    float before = 0;
    while (low < high) {
      const int middle = low + (high - low) / 2;
      if (const float sum = sums[middle]; is_exceeded(sum))
        high = middle;
      else
        low = middle + 1, before = sum;
    }
    passed += before;
    return low;
  }

  // A scan rounds each sum in its own order, so a search may end in a segment of zeros, or in one
  // whose weights fall just short. The nearest positive class before that point is then drawn.
  template <class Row>
  __device__ int64_t finish(const Row &row, int64_t segment) const {
    for (bool whole = false; segment >= 0; segment--, whole = true) {
      int drawn = -1;
      float sum = 0;
      row.each_weight(segment, [&](int i, float weight) {
        if (weight > 0 && (whole || !is_exceeded(sum))) drawn = i;
        sum += weight;
      });
      if (drawn >= 0) return row.first_class(segment) + drawn;
    }
    return -1;
  }
};

}  // namespace sampling
