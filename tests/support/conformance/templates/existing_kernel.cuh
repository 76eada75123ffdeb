// Written as if for nvcc or hipcc.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <cassert>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

__constant__ const float weights[2] = {2, 3};

__device__ __noinline__ int lanes_per_warp() { return warpSize; }

inline __global__ void write_limits(float *y) {
  y[0] = std::numeric_limits<float>::lowest();
  y[1] = std::floor(std::sqrt(float(INT16_MAX)));
  y[2] = lanes_per_warp();
}

// Reverses a block's values twice, through dynamic and then static shared memory.
template <int Threads, class T>
static __global__ void __launch_bounds__(Threads) mirror(const T *__restrict__ x, T *y) {
  static_assert(std::is_floating_point<T>::value && std::is_signed_v<std::int64_t>);
  extern __shared__ float4 quads[];
  __shared__ T singles[Threads];
  assert(blockDim.x == Threads);
  const std::uint32_t i = blockIdx.x * Threads + threadIdx.x, opposite = Threads - 1 - threadIdx.x;
  quads[threadIdx.x] = make_float4(x[i], 0, 0, threadIdx.x);
  __syncthreads();
  singles[threadIdx.x] = quads[opposite].x * weights[threadIdx.x % 2];
  __syncthreads();
  y[i] = singles[opposite] + quads[opposite].w;
}
