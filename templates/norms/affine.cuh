// Functions that apply a norm's weight and bias to some rowwise::Columns. Either may be null.
// `first` is the column of the whole row from which those columns are numbered.
#pragma once

#include "rowwise.cuh"

template <class T>
__device__ auto affine_by_column(const T *weight, const T *bias, int64_t first) {
  return [=](auto at, auto x) {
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

// The row is planes of `s` columns, one for each channel from `first_channel`.
template <bool VectorsStraddlePlanes, class T>
__device__ auto affine_by_plane(const T *weight, const T *bias, int64_t first_channel, int64_t s,
                                int64_t first) {
  // Columns are numbered below 2^31, so a longer plane can be cut short for a 32-bit division.
  const int64_t whole = max(s, 1), base = first_channel + first / whole;
  const unsigned length = min(whole, 1u << 31),
                 skipped = length - min(whole - first % whole, length);
  return [=](auto at, auto x) {
    int64_t channel = base + (skipped + at.first) / length;
    unsigned from = 0, next_plane = length - (skipped + at.first) % length;
    auto y = x;
#pragma unroll 1
    do {
      const float scale = weight ? float(weight[channel]) : 1;
      const float shift = bias ? float(bias[channel]) : 0;
      for (int k = 0; k < at.size; k++)
        if (k >= from) y[k] = x[k] * scale + shift;
      from = next_plane, next_plane += length, channel++;
    } while (VectorsStraddlePlanes && from < at.size);
    return y;
  };
}
