// Softmax over the keys that no mask excludes, and its gradient.
#pragma once

#include "log_sum_exp.cuh"
#include "rowwise.cuh"

namespace attention {

using Group = rowwise::Launched;
using rowwise::Flags;

// score(at, x) turns x into the softmax's argument, in place, and returns which keys are excluded.
// finish(at, probabilities) returns the output.
template <class Row, class Masks, class Score, class Finish>
__device__ __forceinline__ void softmax(Row &row, Masks masks, Score score, Finish finish) {
  LogSumExp total;
  const auto add = [&](auto at, auto x) {
    const Flags excluded = score(at, x);
    for (int k = 0; k < at.size; k++) x[k] = excluded[k] ? -INFINITY : x[k];
    total.add(x);
  };
  row.read(add, masks);
  total.combine(Group());

  const float norm = __fdividef(1, total.sum);
  const auto normalize = [&](auto at, auto x) {
    const Flags excluded = score(at, x);
    for (int k = 0; k < at.size; k++) x[k] = excluded[k] ? 0 : fast_exp(x[k] - total.top) * norm;
    return finish(at, x);
  };
  row.write(normalize, masks);
}

// The row's inputs are dy and the probabilities, and dy is multiplied by factor(at, k). Excluded
// keys are known by their probability of 0, and take no part even if dy or the sum is not finite.
template <class Row, class Factor, class Masks = rowwise::NoFlags>
__device__ __forceinline__ void softmax_backward(Row &row, Factor factor, Masks masks = {}) {
  float sum = 0;
  const auto add = [&](auto at, auto dy, auto y) {
    for (int k = 0; k < at.size; k++)
      if (y[k] != 0) sum += dy[k] * factor(at, k) * y[k];
  };
  row.read(add, masks);
  sum = Group::sum(sum);

  const auto gradient = [&](auto at, auto dy, auto y) {
    for (int k = 0; k < at.size; k++) dy[k] = y[k] != 0 ? y[k] * (dy[k] * factor(at, k) - sum) : 0;
    return dy;
  };
  row.write(gradient, masks);
}

// Zeroes a row of the output after its visible keys, and returns how many columns are left to
// compute: a multiple of Unit.
template <int Unit, class T>
__device__ int clear_hidden(T *row, int visible, int keys) {
  const int length = (visible + (Unit - 1)) / Unit * Unit;
  if (length < keys) rowwise::clear<Group>(row + length, keys - length);
  return length;
}

// Flags the columns from `visible` on.
template <class At>
__device__ Flags hidden(At at, int visible) {
  return {visible - at.first < at.size ? ~0ull << 8 * (visible - at.first) : 0};
}

}  // namespace attention
