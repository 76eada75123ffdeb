// Inverts a row's running sum without storing it whole: only the sums up to the end of each short
// segment are kept, and a draw reads its segment of the weights again.
#pragma once

#include "bisect.cuh"
#include "wide.cuh"

namespace sampling {

// A row of weights, cut into segments of Length classes that start on 16-byte boundaries.
template <class T, int Length>
class Row {
 public:
  static constexpr int length = Length;

  __device__ Row(const T *weights, int64_t classes)
      : weights(weights), classes(classes), lead(uintptr_t(weights) % 16 / sizeof(T)) {}

  __device__ int64_t first_class(int64_t segment) const { return segment * Length - lead; }

  // What lies outside the row reads as 0.
  __device__ __forceinline__ wide::Floats<Length> load(int64_t segment) const {
    const int64_t first = first_class(segment);
    if (first >= 0 && first + Length <= classes) return wide::load<Length>(weights + first);
    const int begin = first < 0 ? lead : 0, end = min(classes - first, int64_t(Length));
    wide::Floats<Length> loaded;
#pragma unroll
    for (int i = 0; i < Length; i++) loaded[i] = i >= begin && i < end ? weights[first + i] : T();
    return loaded;
  }

  __device__ float sum(int64_t segment) const {
    float sum = 0;
    for (float weight : load(segment).values) sum += weight;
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
  __device__ int bisect(const float *sums, int count) {
    float before = 0;
    const int kept = ::bisect(0, count - 1, [&](int i) {
      const float sum = sums[i];
      if (is_exceeded(sum)) return false;
      before = sum;
      return true;
    });
    passed += before;
    return kept;
  }

  // The same, of a row's segments, when there are no running sums.
  template <class Row>
  __device__ int walk(const Row &row, int count) {
    for (int segment = 0; segment < count - 1; segment++) {
      const float sum = row.sum(segment);
      if (is_exceeded(sum)) return segment;
      passed += sum;
    }
    return count - 1;
  }

  // A scan rounds each sum in its own order, so a search may end in a segment of zeros, or in one
  // whose weights fall just short. The nearest positive class before that point is then drawn.
  template <class Row>
  __device__ int64_t finish(const Row &row, int64_t segment) const {
    if (total == 0) return -1;
    for (bool whole = false; segment >= 0; segment--, whole = true) {
      const auto weights = row.load(segment);
      int drawn = -1;
      float sum = 0;
#pragma unroll
      for (int i = 0; i < Row::length; sum += weights[i++])
        if (weights[i] > 0 && (whole || !is_exceeded(sum))) drawn = i;
      if (drawn >= 0) return row.first_class(segment) + drawn;
    }
    return -1;
  }
};

}  // namespace sampling
