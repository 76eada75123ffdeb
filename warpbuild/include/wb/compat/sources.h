// What the files under `sources` see in place of their SDKs' headers while they are preprocessed:
// the macros that choose a branch, and those that decide whether a function is for the device.
#pragma once

// Much code has no other sign that it is compiled for a GPU.
#define __CUDACC__ 1

#ifndef __CUDACC_VER_MAJOR__
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#endif
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#define CUDA_VERSION CUDART_VERSION

// Only the device's side is compiled, and NVRTC knows neither word in some places.
#define __host__
#define __extension__

#define C10_HOST __host__
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_ALWAYS_INLINE __forceinline__
#define C10_RESTRICT __restrict__
#define C10_UNUSED [[maybe_unused]]
#define C10_LIKELY(condition) (condition)
#define C10_UNLIKELY(condition) (condition)
#define C10_LAUNCH_BOUNDS_0
#define C10_LAUNCH_BOUNDS_1(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks)
#define C10_WARP_SIZE WB_WARP_SIZE
#define CUDA_KERNEL_ASSERT(condition) assert(condition)
#define CUDA_KERNEL_LOOP_TYPE(i, n, Index)                                                \
  for (int64_t wb_index = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; wb_index < (n); \
       wb_index += int64_t(blockDim.x) * gridDim.x)                                       \
    if (Index i = wb_index; true)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

#define HIP_DYNAMIC_SHARED(Type, name) extern __shared__ Type name[];
