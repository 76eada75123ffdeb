// Functions that apply a norm's weight and bias to some rowwise::Columns. Either may be null.
// `first` is the column of the whole row from which those columns are numbered.
#pragma once

#include "divisor.cuh"
#include "rowwise.cuh"

template <class T>
__device__ auto affine_by_column(const T *weight, const T *bias, int64_t first) {
  return [=](auto at, auto x) {
    if (at.are_aligned && weight && bias) {  // both loads are then in flight together
      const auto scale = at.load(weight + first), shift = at.load(bias + first);
      for (int k = 0; k < at.size; k++) x[k] = x[k] * scale[k] + shift[k];
      return x;
    }
    if (weight) {
      const auto scale = at.load(weight + first);
      for (int k = 0; k < at.size; k++) x[k] *= scale[k];
    }
    if (bias) {
      const auto shift = at.load(bias + first);
      for (int k = 0; k < at.size; k++) x[k] += shift[k];
    }
    return x;
  };
}

// The row is planes of `s` columns, one for each channel from `first_channel`. Columns are numbered
// below 2^30, so a longer plane can be cut to that length, which is `cut`.
template <bool VectorsStraddlePlanes, class T>
__device__ auto affine_by_plane(const T *weight, const T *bias, int64_t first_channel, int64_t s,
                                Divisor cut, int64_t first) {
  const int64_t whole = max(s, 1), base = first_channel + first / whole;
  const unsigned length = cut.size, skipped = length - min(whole - first % whole, length);
  return [=](auto at, auto x) {
    unsigned channel = cut.into(skipped + at.first);
    unsigned from = 0, next_plane = length - cut.remainder_of(skipped + at.first);
    auto y = x;
#pragma unroll 1
    do {
      const float scale = weight ? float(*wide::nth<1>(weight + base, channel)) : 1;
      const float shift = bias ? float(*wide::nth<1>(bias + base, channel)) : 0;
      for (int k = 0; k < at.size; k++)
        if (k >= from) y[k] = x[k] * scale + shift;
      from = next_plane, next_plane += length, channel++;
    } while (VectorsStraddlePlanes && from < at.size);
    return y;
  };
}
