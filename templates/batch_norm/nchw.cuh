// Batch norm's passes over an [n, c, s] tensor. nchw.yaml has their launches.
#pragma once

#include "batch_norm.cuh"
#include "planes.cuh"

namespace batch_norm {

template <int Width, int MapBatch>
struct Nchw {
  int64_t n, c, s;

  template <class T, class Results>
  __device__ __forceinline__ void moments(const T *x, const Results &results) const {
    reduce<Moments>({x}, results, [](Moments &moments, const auto &values, unsigned inside) {
      moments.add<Width>(values[0], inside);
    });
  }

  template <class T, class Results>
  __device__ __forceinline__ void sums(const T *g, const T *x, const float *means,
                                       const Results &results) const {
    const float mean = means[blockIdx.x];
    reduce<Sums>({g, x}, results, [&](Sums &sums, const auto &values, unsigned inside) {
      for (int k = 0; k < Width; k++)
        if (inside >> k & 1) sums.add(values[0][k], values[1][k] - mean);
    });
  }

  // Goes backwards, since the end of the tensor is what an earlier pass left in the cache.
  template <class T, int Inputs, class OfChannel>
  __device__ __forceinline__ void map(const T *const (&inputs)[Inputs], T *out,
                                      OfChannel of_channel) const {
    planes::map<Width, MapBatch>(inputs, out, n * c * s, s, gridDim.x - 1 - blockIdx.x,
                                 [&](uint64_t plane) { return of_channel(plane % uint64_t(c)); });
  }

 private:
  // The grid is [channels, parts].
  template <class State, class T, int Inputs, class Results, class Add>
  __device__ __forceinline__ void reduce(const T *const (&inputs)[Inputs], const Results &results,
                                         Add add) const {
    const int64_t channel = blockIdx.x;
    State state;
    planes::walk<Width, (Width > 1 ? 4 : 8) / Inputs>(
        inputs, {channel * s, s, n, c * s}, blockIdx.y * blockDim.x + threadIdx.x,
        gridDim.y * blockDim.x,
        [&](const auto &values, unsigned inside) { add(state, values, inside); }, wide::Read::once);
    state = wb::block_sum(state);
    if (threadIdx.x == 0) results.put(channel, blockIdx.y, state);
  }
};

}  // namespace batch_norm
