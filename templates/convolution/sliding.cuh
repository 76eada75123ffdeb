// Depthwise convolution with a K x K filter and a stride of S, both known when building.
//
// A thread keeps the filter in registers, and slides down a strip of N input columns. It reads
// each row once, and adds it to every unfinished row of results, which are in registers too. Its
// columns are placed so that the usual padding of K / 2 leaves them aligned.
#pragma once

#include "shape.cuh"
#include "window.cuh"

namespace depthwise {

template <class T, int K, int S, int N>
class Sliding {
  static constexpr int radius = K / 2, outputs = N / S;
  static constexpr int depth = (K + S - 1) / S;  // how many rows of y a row of x can reach

 public:
  // Takes output rows `begin` to `end` - 1, and the columns of one group.
  __device__ __forceinline__ Sliding(Shape shape, int begin, int end, int group, const T *taps)
      : rows(shape.rows), columns(shape.columns), begin(begin), end(end), group(group) {
#pragma unroll
    for (int i = 0; i < K * K; i++) filter[i / K][i % K] = taps[i];
  }

  __device__ __forceinline__ void forward(const T *x, float bias, T *y) const {
    auto input = input_window<radius, radius + 1 - S>(x, first + 1, K - S);
    auto output = output_window<0, 0>(y, first);
    input.prefetch((end - first - 1) * S);
    typename decltype(input)::Row next[S] = {};
    wide::Floats<outputs> sums[depth] = {};  // of rows r, r + 1, ...
#pragma unroll 1
    for (int r = first; r < end; r++) {
      float lines[S][N + K - S];  // the last S rows under output row r
      for (int s = 0; s < S; s++) {
        for (int k = 0; k < N + K - S; k++) lines[s][k] = next[s][k - radius];
        next[s] = input.read(r + 1 < end);
      }
      for (int k = 0; k < outputs; k++) sums[depth - 1][k] = bias;
#pragma unroll
      for (int p = 0; p < K; p++) {
        // Output row r + later reads line s with its taps of row p.
        const int later = (K - 1 - p) / S, s = S - 1 - (K - 1 - p) % S;
#pragma unroll
        for (int q = 0; q < K; q++)
          for (int k = 0; k < outputs; k++) sums[later][k] += filter[p][q] * lines[s][k * S + q];
      }
      output.write(sums[0], r >= begin);
      shift<1>(sums);
    }
  }

  // Writes the S rows of dx that each output row is the last to reach. Adds this thread's share of
  // the filter's gradient to `dtaps`, and that of the bias to the entry after it.
  __device__ __forceinline__ void backward(const T *dy, const T *x, T *dx,
                                           float (&dtaps)[K * K + 1]) const {
    constexpr int before = radius / S, after = (N - 1 + radius) / S - outputs + 1;
    auto gradient = output_window<before, after>(dy, first + 1);
    auto input = input_window<0, 0>(x, first + 1, K - S), result = input_window<0, 0>(dx, first, 0);
    gradient.prefetch(end - first - 1);
    input.prefetch((end - first - 1) * S);
    typename decltype(gradient)::Row next_dy = {};
    typename decltype(input)::Row next_x[S] = {};
    wide::Floats<N> lines[K] = {}, sums[K] = {};  // of x and of dx, under output row r
#pragma unroll 1
    for (int r = first; r < end; r++) {
      const auto g = next_dy;  // row r of dy
      next_dy = gradient.read(r + 1 < end);
      for (int s = 0; s < S; s++) {
        lines[K - S + s] = next_x[s].middle.floats();
        next_x[s] = input.read(r + 1 < end);
      }
      each_product([&](int p, int q, int k, int from) { sums[p][k] += filter[p][q] * g[from]; });
      for (int s = 0; s < S; s++) result.write(sums[s], r >= begin);
      if (r >= begin) {
        each_product(
            [&](int p, int q, int k, int from) { dtaps[p * K + q] += lines[p][k] * g[from]; });
        for (int k = 0; k < outputs; k++) dtaps[K * K] += g[k];
      }
      shift<S>(lines);
      shift<S>(sums);
    }
  }

 private:
  // From the row that tap p of output row r reads.
  template <int Before, int After>
  __device__ Window<T, N, Before, After> input_window(const T *plane, int r, int p) const {
    const int row = r * S - rows.padding + p, column = group * N + radius - columns.padding;
    return {plane, rows.inputs, columns.inputs, row, column};
  }

  template <int Before, int After>
  __device__ Window<T, outputs, Before, After> output_window(const T *plane, int r) const {
    return {plane, rows.outputs, columns.outputs, r, group * outputs};
  }

  // Calls visit(p, q, k, from) whenever output column `from` reads input column k with tap (p, q).
  template <class Visit>
  static __device__ __forceinline__ void each_product(Visit visit) {
#pragma unroll
    for (int q = 0; q < K; q++)
#pragma unroll
      for (int k = (q + radius) % S; k < N; k += S)
#pragma unroll
        for (int p = 0; p < K; p++) visit(p, q, k, (k + radius - q) / S);
  }

  template <int By, class Row, int Count>
  static __device__ __forceinline__ void shift(Row (&held)[Count]) {
#pragma unroll
    for (int i = 0; i < Count; i++) held[i] = i + By < Count ? held[i + By] : Row{};
  }

  Axis rows, columns;
  int begin, end, group;
  // Round r computes on what the round before it loaded. Those before `begin` fill the registers.
  int first = begin - depth;
  float filter[K][K];
};

// Writes the block's sum of values[i] to sums[i * stride]. With so many, a warp for each in turn
// takes far fewer shuffles than a block reduction of each.
template <int Threads, int Count>
__device__ __forceinline__ void block_sums(const float (&values)[Count], float *sums,
                                           int64_t stride) {
  __shared__ float of_threads[Count][Threads];
#pragma unroll
  for (int i = 0; i < Count; i++) of_threads[i][threadIdx.x] = values[i];
  __syncthreads();
#pragma unroll 1
  for (int i = wb::warp_id(); i < Count; i += Threads / wb::warp_size) {
    float sum = 0;
    for (int t = 0; t < Threads; t += wb::warp_size) sum += of_threads[i][t + wb::lane_id()];
    sum = wb::warp_sum(sum);
    if (wb::lane_id() == 0) sums[i * stride] = sum;
  }
}

}  // namespace depthwise
