// The weight and bias of a norm, applied to some rowwise::Columns. Either may be null. `first` is
// the column of the whole row at which those columns' numbering starts.
#pragma once

#include "rowwise.cuh"

template <class T>
__device__ auto affine_by_column(const T *weight, const T *bias, uint64_t first) {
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

// The row is planes of `length` columns, one for each channel from `first_channel`. Unless a vector
// MayStraddle two of them, one look-up serves it. Index is no wider than it must be, for division.
template <bool MayStraddle, class T, class Index>
__device__ auto affine_by_plane(const T *weight, const T *bias, int64_t first_channel,
                                int64_t length, Index first) {
  return [=, length = Index(length)](auto at, auto x) {
    Index plane = (first + at.first) / length, position = (first + at.first) % length;
    float scale = 1, shift = 0;
    for (int k = 0; k < at.size; k++) {
      if (k == 0 || (MayStraddle && ++position == length)) {
        if (k > 0) plane++, position = 0;
        if (weight) scale = weight[first_channel + plane];
        if (bias) shift = bias[first_channel + plane];
      }
      x[k] = x[k] * scale + shift;
    }
    return x;
  };
}
