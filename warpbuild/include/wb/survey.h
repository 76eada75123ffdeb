// Takes the place of wb/device.h when warpbuild reads a kernel's integer arithmetic (see
// compile/survey). That code never runs, so its inputs are calls that are easy to recognise.
#pragma once

// clang has none of what NVRTC has built in, so the simulator's device API stands in.
#ifdef WB_NVIDIA
#define WB_SURVEYING_NVIDIA
#undef WB_NVIDIA
#define WB_SIM 1
#endif

#ifdef __NVPTX__
#define thread_local
#define __syncthreads wb_syncthreads  // clang's own takes no call site
#endif

#include <wb/base.h>

#include <wb/backend.h>
#include <wb/math/minmax.h>

// Floating-point code holds no sizes, and inlined it would be most of what there is to read.
#pragma push_macro("__forceinline__")
#undef __forceinline__
#define __forceinline__ inline __attribute__((noinline))
#include <wb/half.h>
#include <wb/math.h>
#pragma pop_macro("__forceinline__")

template <class T>
__device__ T wb_survey_argument(int parameter, int element) __attribute__((const));
extern "C" __device__ unsigned wb_survey_coordinate(int kind, int axis) __attribute__((const));

#define thread_index(axis) ::wb_survey_coordinate(0, axis)
#define block_index(axis) ::wb_survey_coordinate(1, axis)
#define block_size(axis) ::wb_survey_coordinate(2, axis)
#define grid_size(axis) ::wb_survey_coordinate(3, axis)
#include <wb/device.h>
#undef thread_index
#undef block_index
#undef block_size
#undef grid_size

// Stands for a parameter of the body, whatever its type.
struct wb_survey_parameter {
  int index;

  template <class T>
  WB_INLINE operator T() const {
    return wb_survey_argument<T>(index, 0);
  }

  template <int N>
  WB_INLINE operator wb::strides<N>() const {
    wb::strides<N> strides;
    fill<N>(strides.values);
    return strides;
  }

  // With no loop, so that each element is a value of its own.
  template <int N>
  WB_INLINE void fill(int64_t *values) const {
    if constexpr (N > 0) values[N - 1] = wb_survey_argument<int64_t>(index, N - 1);
    if constexpr (N > 1) fill<N - 1>(values);
  }
};

#define WB_SURVEYED extern "C" __device__ __attribute__((used))

// All of the user's functions are inlined, so that a size can be followed into them.
#undef __noinline__
#define __noinline__
#define noinline

#ifdef WB_SURVEYING_NVIDIA
#undef WB_SIM
#define WB_NVIDIA 1
#define __CUDACC__ 1

// NVIDIA's own intrinsics, as functions of unknown effect.
size_t __cvta_generic_to_global(const void *);
size_t __cvta_generic_to_shared(const void *);
#endif
