// Batch norm's passes over a [pixels, c] tensor. nhwc.yaml has their launches.
#pragma once

#include "batch_norm.cuh"
#include "columns.cuh"

namespace batch_norm {

// Each `fold` pixels are walked as one row, which makes whole vectors of any number of channels.
// A channel then has `fold` columns, and each is one more part of its reduction.
template <int Width, int Batch, int ReduceThreads>
class Nhwc {
 public:
  // The grid has one axis, since a map may need more parts than a second has room for.
  __device__ Nhwc(int64_t pixels, int64_t c, int fold, unsigned strips)
      : strip(pixels / fold, c * fold, blockIdx.x % strips, blockIdx.x / strips,
              gridDim.x / strips),
        c(c) {}

  template <class T, class Results>
  __device__ __forceinline__ void moments(const T *x, const Results &results,
                                          wide::Read read = wide::Read::once) const {
    Moments moments[Width];
    float count = 0;
    const auto add = [&](int64_t, const auto &values) {
      const float share = wb::fast_reciprocal(++count);
      for (int k = 0; k < Width; k++) moments[k].add_uncounted(values[0][k], share);
    };
    strip.template walk<Batch>({x}, add, read);
    for (Moments &of_column : moments) of_column.count = count;
    merge(moments, results);
  }

  template <class T, class Results>
  __device__ __forceinline__ void sums(const T *g, const T *x, const float *mean,
                                       const Results &results) const {
    const auto gradient_of = [](int64_t, const auto &values) { return values[0].floats(); };
    sum_with({g, x}, gradient_of, mean, results, wide::Read::once);
  }

  // The same, for the gradient before the ReLU that gave y, if there is one. A `g` receives it.
  template <class T, class Results>
  __device__ __forceinline__ void sums_through_relu(const T *dy, const T *x, const T *y, T *g,
                                                    const float *mean,
                                                    const Results &results) const {
    const auto gradient_of = [&](int64_t row, const auto &values) {
      auto gradient = values[0].floats();
      if (y)
        for (int k = 0; k < Width; k++) gradient[k] = through_relu(gradient[k], values[2][k]);
      if (g) wide::store(g + strip.offset(row), gradient);
      return gradient;
    };
    sum_with({dy, x, y}, gradient_of, mean, results, wide::Read::again);
  }

  // A block takes one turn.
  template <class T, int Inputs, class OfChannel>
  __device__ __forceinline__ void map(const T *const (&inputs)[Inputs], T *out,
                                      OfChannel of_channel) const {
    const auto each_row = strip.template load_upwards<Batch>(inputs);

    // While those loads are in flight, the block looks up each of its columns' channels once.
    __shared__ decltype(of_channel(0)) functions[Width][wb::warp_size];
    const int64_t first = strip.column - threadIdx.x * Width;
    const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (unsigned i = thread; i < blockDim.x * Width; i += blockDim.x * blockDim.y)
      functions[i % Width][i / Width] = of_channel(channel_of(first + i));
    __syncthreads();

    decltype(of_channel(0)) own[Width];
    for (int k = 0; k < Width; k++) own[k] = functions[k][threadIdx.x];
    each_row([&](int64_t row, const auto &values) {
      wide::Floats<Width> results;
      for (int k = 0; k < Width; k++) {
        float elements[Inputs];
        for (int n = 0; n < Inputs; n++) elements[n] = values[n][k];
        results[k] = own[k](elements);
      }
      wide::store(out + strip.offset(row), results);
    });
  }

 private:
  // Columns past the right edge have one too.
  __device__ int64_t channel_of(uint64_t column) const { return column % uint64_t(c); }

  // The second input is x, and gradient_of(row, values) gives g.
  template <class T, int Inputs, class GradientOf, class Results>
  __device__ __forceinline__ void sum_with(const T *const (&inputs)[Inputs], GradientOf gradient_of,
                                           const float *mean, const Results &results,
                                           wide::Read read) const {
    float means[Width];
    int64_t channel = channel_of(strip.column);
    for (float &of_column : means) {
      of_column = mean[channel];
      if (++channel == c) channel = 0;
    }
    Sums sums[Width];
    const auto add = [&](int64_t row, const auto &values) {
      const auto g = gradient_of(row, values);
      for (int k = 0; k < Width; k++) sums[k].add(g[k], values[1][k] - means[k]);
    };
    strip.template walk<Batch>(inputs, add, read);
    merge(sums, results);
  }

  template <class State, class Results>
  __device__ __forceinline__ void merge(State (&states)[Width], const Results &results) const {
    strip.template merge<ReduceThreads>(
        states, wb::plus(), [&](uint64_t column, const State &state) {
          results.put(channel_of(column), column / uint64_t(c) * strip.parts + strip.part, state);
        });
  }

  columns::Strip<Width> strip;
  int64_t c;
};

}  // namespace batch_norm
