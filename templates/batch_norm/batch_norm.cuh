// The arithmetic of one channel of batch norm. nchw.cuh and nhwc.cuh take it through a tensor.
#pragma once

#include "columns.cuh"
#include "welford.cuh"

namespace batch_norm {

// A channel with no elements has a variance of 0, so that no NaN comes of an empty batch.
__device__ inline float variance_of(const Moments &moments) {
  return moments.count > 0 ? moments.variance() : 0;
}

// The gradient before a ReLU whose output was y.
__device__ inline float through_relu(float dy, float y) { return y <= 0 ? 0 : dy; }

struct Sums {
  float g = 0;
  float gx = 0;  // of g * (x - mean)

  __device__ void add(float gradient, float centred) { g += gradient, gx += gradient * centred; }
  __device__ Sums operator+(const Sums &other) const { return {g + other.g, gx + other.gx}; }
};

// Both maps subtract the mean first. Folding it into the shift would cancel when it is large.
struct Normalize {
  float mean, scale, shift;
  bool relu;

  static __device__ auto of_channel(const float *mean, const float *rstd, const float *weight,
                                    const float *bias, bool relu) {
    return [=](int64_t i) {
      return Normalize{mean[i], rstd[i] * (weight ? weight[i] : 1), bias ? bias[i] : 0, relu};
    };
  }

  __device__ float operator()(const float (&inputs)[2]) const {
    const auto [x, z] = inputs;
    const float y = (x - mean) * scale + shift + z;
    return relu && y < 0 ? 0 : y;  // unlike fmaxf, keeps a NaN
  }
};

struct InputGradient {
  float mean, scale, mean_g, slope;
  bool relu;

  static __device__ auto of_channel(const float *mean, const float *rstd, const float *weight,
                                    const float *sum_g, const float *sum_gx, int64_t count,
                                    bool relu = false) {
    return [=, share = 1 / float(count)](int64_t i) {
      return InputGradient{mean[i], rstd[i] * (weight ? weight[i] : 1), sum_g[i] * share,
                           sum_gx[i] * share * rstd[i] * rstd[i], relu};
    };
  }

  __device__ float operator()(const float (&inputs)[2]) const {
    const auto [g, x] = inputs;
    return scale * (g - mean_g - (x - mean) * slope);
  }

  __device__ float operator()(const float (&inputs)[3]) const {
    const auto [dy, x, y] = inputs;
    return (*this)({relu ? through_relu(dy, y) : dy, x});
  }
};

// Where a reduction's results go. With one part to a channel they are finished at once; otherwise
// they wait in scratch[channels, parts] for a step that calls merge().
template <class State, class Finish>
struct Results {
  State *scratch;
  int parts;
  Finish finish;  // (channel, state)

  __device__ void put(int64_t channel, int part, const State &state) const {
    if (parts == 1)
      finish(channel, state);
    else
      scratch[channel * parts + part] = state;
  }

  __device__ void merge(int64_t channels) const {
    columns::merge_parts(scratch, channels, parts, State(), wb::plus(), finish);
  }
};

template <class State, class Finish>
__device__ Results<State, Finish> results(float *scratch, int parts, Finish finish) {
  return {reinterpret_cast<State *>(scratch), parts, finish};
}

}  // namespace batch_norm
