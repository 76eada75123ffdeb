// Depthwise convolution from its definition, for any filter, stride and dilation. A thread takes N
// adjacent columns of one row, and the cache serves the reads that overlap.
#pragma once

#include "shape.cuh"

namespace depthwise::direct {

// Here and below, each pointer is to one plane or one filter.
template <int N, class T>
__device__ void forward(Shape shape, int row, int first, const T *x, const T *filter, float bias,
                        T *y) {
  const auto [rows, columns] = shape;
  float sums[N] = {};
#pragma unroll 1
  for (int p = 0; p < rows.taps; p++) {
    const int i = rows.input(row, p);
    if (!rows.has_input(i)) continue;
    const T *line = x + int64_t(i) * columns.inputs;
#pragma unroll 2
    for (int q = 0; q < columns.taps; q++) {
      const float tap = filter[p * columns.taps + q];
      for (int k = 0; k < N; k++)
        if (const int j = columns.input(first + k, q); columns.has_input(j))
          sums[k] += tap * float(line[j]);
    }
  }
  y += int64_t(row) * columns.outputs + first;
  for (int k = 0; k < N; k++)
    if (columns.has_output(first + k)) y[k] = T(sums[k] + bias);
}

// `dy` and `filter` are the first of the `multiplier` that belong to this plane of x.
template <int N, class T>
__device__ void input_gradient(Shape shape, int row, int first, int64_t multiplier, const T *dy,
                               const T *filter, T *dx) {
  const auto [rows, columns] = shape;
  float sums[N] = {};
#pragma unroll 1
  for (int64_t m = 0; m < multiplier; m++, dy += shape.output_area(), filter += shape.taps()) {
#pragma unroll 1
    for (int q = 0; q < columns.taps; q++) {
      int j[N];
      for (int k = 0; k < N; k++) j[k] = columns.output(first + k, q);
#pragma unroll 1
      for (int p = 0; p < rows.taps; p++) {
        const int i = rows.output(row, p);
        if (i < 0) continue;
        const T *line = dy + int64_t(i) * columns.outputs;
        const float tap = filter[p * columns.taps + q];
        for (int k = 0; k < N; k++)
          if (j[k] >= 0) sums[k] += tap * float(line[j[k]]);
      }
    }
  }
  dx += int64_t(row) * columns.inputs + first;
  for (int k = 0; k < N; k++)
    if (columns.has_input(first + k)) dx[k] = T(sums[k]);
}

// What N outputs add to the gradient of tap (p, q). The bias is tap (rows.taps, 0).
template <int N, class T>
__device__ float tap_gradient(Shape shape, int row, int first, int p, int q, const T *dy,
                              const T *x) {
  const auto [rows, columns] = shape;
  const bool is_bias = p == rows.taps;
  const int i = rows.input(row, p);
  if (!is_bias && !rows.has_input(i)) return 0;
  dy += int64_t(row) * columns.outputs + first;
  float sum = 0;
  for (int k = 0; k < N; k++) {
    const int j = columns.input(first + k, q);
    if (columns.has_output(first + k) && (is_bias || columns.has_input(j)))
      sum += float(dy[k]) * (is_bias ? 1 : float(x[int64_t(i) * columns.inputs + j]));
  }
  return sum;
}

}  // namespace depthwise::direct
