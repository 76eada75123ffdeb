// Softmax over the keys that no mask excludes, and its gradient.
#pragma once

#include "divisor.cuh"
#include "held_row.cuh"
#include "log_sum_exp.cuh"

namespace attention {

using Group = rowwise::Launched;
using rowwise::Flags;

template <int N>
__device__ void fill(wide::Floats<N> &values, Flags where, float filler) {
  if (where.any())
    for (int k = 0; k < N; k++) values[k] = where[k] ? filler : values[k];
}

// Both softmaxes take three functions of some rowwise::Columns:
//   masks(at)      loads flags, as for Row::read
//   score(at, x)   turns x into the softmax's argument, in place, and returns the excluded keys
//   finish(at, y)  returns the output, given the probabilities

// For one tile of whole, aligned vectors. It is held as floats, because scoring it and taking
// exponentials twice is more arithmetic than memory leaves time for.
template <int PerThread, class T, class Masks, class Score, class Finish>
__device__ __forceinline__ void softmax_in_registers(const T *in, T *out, int length, Masks masks,
                                                     Score score, Finish finish) {
  rowwise::HeldRow<T, PerThread> row(in, length, masks);
  Flags excluded[PerThread];
  float top = -FLT_MAX, sum = 0;
  row.read([&](auto at, auto &x) {
    excluded[at.place] = score(at, x);
    fill(x, excluded[at.place], -INFINITY);
    for (int k = 0; k < at.size; k++) top = fmaxf(top, x[k]);
  });
  top = Group::max(top);
  row.revisit([&](auto at, auto &x) {
    for (int k = 0; k < at.size; k++) sum += x[k] = wb::fast_exp(x[k] - top);
  });

  float norm = wb::fast_reciprocal(Group::sum(sum));
  if (!isfinite(norm)) {
    row.revisit([&](auto at, auto &y) {
      for (int k = 0; k < at.size; k++) y[k] = excluded[at.place][k] ? 0 : y[k] * norm;
    });
    norm = 1;
  }
  row.write(out, [&](auto at, auto y) {
    for (int k = 0; k < at.size; k++) y[k] *= norm;
    return finish(at, y);
  });
}

// For any row.
template <int PerThread, class T, class Masks, class Score, class Finish>
__device__ __forceinline__ void softmax_in_two_passes(const T *in, T *out, int length, Masks masks,
                                                      Score score, Finish finish) {
  rowwise::Row<T, Group, PerThread> row({in}, out, length);
  LogSumExp total;
  const auto add = [&](auto at, auto x) {
    const Flags excluded = score(at, x);
    fill(x, excluded, -INFINITY);
    total.add(x);
  };
  row.read(add, masks);
  total.combine(Group());

  const float norm = wb::fast_reciprocal(total.sum);
  const auto normalize = [&](auto at, auto x) {
    const Flags excluded = score(at, x);
    for (int k = 0; k < at.size; k++) x[k] = wb::fast_exp(x[k] - total.top) * norm;
    fill(x, excluded, 0);
    return finish(at, x);
  };
  row.write(normalize, masks);
}

// The gradient of the probabilities `y` is dy * factor(at, k). Excluded keys are known by their
// probability of 0, and take no part even if dy or the sum is not finite.
template <int PerThread, class T, class Factor, class Masks = rowwise::NoFlags>
__device__ __forceinline__ void softmax_backward(const T *dy, const T *y, T *dx, int length,
                                                 Factor factor, Masks masks = {}) {
  rowwise::Row<T, Group, PerThread, 2> row({dy, y}, dx, length);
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
// compute. That is rounded up to whole vectors, and so includes a few hidden keys.
template <class T>
__device__ int clear_hidden(T *row, int visible, int keys) {
  constexpr unsigned width = wide::full_width<T>;
  const int length = min((visible + width - 1) / width * width, unsigned(keys));
  if (length < keys) rowwise::clear<Group>(row + length, keys - length);
  return length;
}

// Flags the columns from `visible` on.
template <class At>
__device__ Flags hidden(At at, int visible) {
  if (at.first + at.size <= visible) return {};
  return {~0ull << 8 * max(visible - at.first, 0)};
}

}  // namespace attention
