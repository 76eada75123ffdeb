// Batch norm's passes over a [pixels, c] tensor. nhwc.yaml has their launches.
#pragma once

#include "batch_norm.cuh"
#include "columns.cuh"

namespace batch_norm {

// Each `fold` pixels are walked as one row, which makes whole vectors of any number of channels.
// A channel then has `fold` columns, and each is one more part of its reduction.
template <int Width, int Threads>
class Nhwc {
 public:
  __device__ Nhwc(int64_t pixels, int64_t c, int fold) : strip(pixels / fold, c * fold), c(c) {}

  template <class T, class Results>
  __device__ __forceinline__ void moments(const T *x, const Results &results) const {
    // Welford's update, with one division for all of a thread's columns.
    Moments moments[Width];
    float count = 0;
    strip.template walk<batch(1)>({x}, [&](int64_t, const auto &values) {
      const float share = __fdividef(1, ++count);
      for (int k = 0; k < Width; k++) {
        const float distance = values[0][k] - moments[k].mean;
        moments[k].mean += distance * share;
        moments[k].m2 += distance * (values[0][k] - moments[k].mean);
      }
    });
    for (Moments &of_column : moments) of_column.count = count;
    merge(moments, results);
  }

  template <class T, class Results>
  __device__ __forceinline__ void sums(const T *g, const T *x, const float *mean,
                                       const Results &results) const {
    sum_with({g, x}, mean, results, [](int64_t, const auto &values) { return values[0].floats(); });
  }

  // The same, for the gradient before the ReLU that gave y, if there is one. A `g` receives it.
  template <class T, class Results>
  __device__ __forceinline__ void sums_through_relu(const T *dy, const T *x, const T *y, T *g,
                                                    const float *mean,
                                                    const Results &results) const {
    sum_with({dy, x, y}, mean, results, [&](int64_t row, const auto &values) {
      auto gradient = values[0].floats();
      if (y)
        for (int k = 0; k < Width; k++) gradient[k] = through_relu(gradient[k], values[2][k]);
      if (g) wide::store(g + strip.offset(row), gradient);
      return gradient;
    });
  }

  // Goes up, since the end of the tensor is what an earlier pass left in the cache.
  template <class T, int Inputs, class OfChannel>
  __device__ __forceinline__ void map(const T *const (&inputs)[Inputs], T *out,
                                      OfChannel of_channel) const {
    decltype(of_channel(0)) functions[Width];
    each_channel([&](int k, int64_t channel) { functions[k] = of_channel(channel); });
    strip.template walk<batch(Inputs), columns::up>(inputs, [&](int64_t row, const auto &values) {
      wide::Floats<Width> results;
      for (int k = 0; k < Width; k++) {
        float elements[Inputs];
        for (int n = 0; n < Inputs; n++) elements[n] = values[n][k];
        results[k] = functions[k](elements);
      }
      wide::store(out + strip.offset(row), results);
    });
  }

 private:
  // How many rows a thread has in flight.
  static __device__ constexpr int batch(int inputs) { return inputs < 3 ? 4 : 2; }

  // Threads past the right edge get channels too, which they never use.
  template <class Visit>
  __device__ __forceinline__ void each_channel(Visit visit) const {
    int64_t channel = uint64_t(strip.column) % uint64_t(c);
    for (int k = 0; k < Width; k++, channel = channel + 1 < c ? channel + 1 : 0) visit(k, channel);
  }

  // The second input is x, and gradient_of(row, values) gives g.
  template <class T, int Inputs, class Results, class GradientOf>
  __device__ __forceinline__ void sum_with(const T *const (&inputs)[Inputs], const float *mean,
                                           const Results &results, GradientOf gradient_of) const {
    float means[Width];
    each_channel([&](int k, int64_t channel) { means[k] = mean[channel]; });
    Sums sums[Width];
    strip.template walk<batch(Inputs)>(inputs, [&](int64_t row, const auto &values) {
      const auto g = gradient_of(row, values);
      for (int k = 0; k < Width; k++) sums[k].add(g[k], values[1][k] - means[k]);
    });
    merge(sums, results);
  }

  template <class State, class Results>
  __device__ __forceinline__ void merge(State (&states)[Width], const Results &results) const {
    strip.template merge<Threads>(states, wb::plus(), [&](uint64_t column, const State &state) {
      results.put(column % uint64_t(c), column / uint64_t(c) * strip.parts + strip.part, state);
    });
  }

  columns::Strip<Width> strip;
  int64_t c;
};

}  // namespace batch_norm
