// Floating-point functions under their CUDA and HIP names. See docs/reference/math.md.
#pragma once

#include <wb/math/constants.h>
#include <wb/math/minmax.h>

#ifndef WB_VENDOR_HEADERS

#define WB_MATH static __device__ __forceinline__
// A template is instantiated only in the units that call it, which halves this header's cost.
#define WB_MATH_LAZY template <int = 0> WB_MATH

// These define name##f, and name for float and double, from a template in wb::detail::math;
// or from ROCm's device library, when the user's own clang links it.
#ifdef WB_ROCM_MATH
#define WB_MATH_FROM_ROCM(name, T, suffix, parameters, arguments) \
  extern "C" __device__ T __ocml_##name##_##suffix parameters;    \
  WB_MATH_LAZY T name parameters { return __ocml_##name##_##suffix arguments; }
#define WB_MATH_UNARY(name)                             \
  WB_MATH_FROM_ROCM(name, float, f32, (float x), (x))   \
  WB_MATH_FROM_ROCM(name, double, f64, (double x), (x)) \
  WB_MATH_LAZY float name##f(float x) { return name(x); }
#define WB_MATH_BINARY(name)                                         \
  WB_MATH_FROM_ROCM(name, float, f32, (float x, float y), (x, y))    \
  WB_MATH_FROM_ROCM(name, double, f64, (double x, double y), (x, y)) \
  WB_MATH_LAZY float name##f(float x, float y) { return name(x, y); }
#define __ocml_normcdf_f32 __ocml_ncdf_f32
#define __ocml_normcdf_f64 __ocml_ncdf_f64
#else
#define WB_MATH_UNARY(name)                                                 \
  WB_MATH_LAZY float name##f(float x) { return wb::detail::math::name(x); } \
  WB_MATH_LAZY float name(float x) { return wb::detail::math::name(x); }    \
  WB_MATH_LAZY double name(double x) { return wb::detail::math::name(x); }
#define WB_MATH_BINARY(name)                                                            \
  WB_MATH_LAZY float name##f(float x, float y) { return wb::detail::math::name(x, y); } \
  WB_MATH_LAZY float name(float x, float y) { return wb::detail::math::name(x, y); }    \
  WB_MATH_LAZY double name(double x, double y) { return wb::detail::math::name(x, y); }
#endif

// Pair arithmetic needs each rounding where it is written, and so does agreeing with the simulator.
#pragma clang fp contract(off)

#include <wb/math/basic.h>
#include <wb/math/exponential.h>
#include <wb/math/fast.h>
#include <wb/math/remainder.h>
#include <wb/math/special.h>
#include <wb/math/trigonometric.h>

// Back to HIP's default. The AMD target has no pragma that saves and restores this setting.
#ifdef WB_AMD
#pragma clang fp contract(fast)
#endif

#undef WB_MATH_FROM_ROCM
#undef WB_MATH_BINARY
#undef WB_MATH_UNARY
#undef WB_MATH_LAZY
#undef WB_MATH

#endif
