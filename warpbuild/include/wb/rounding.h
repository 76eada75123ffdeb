// CUDA's float intrinsics that round toward zero (_rz), up (_ru) or down (_rd). They compute in
// double. Few kernels use them, so the device header does not include this one.
#pragma once

#include <wb/device.h>

#ifndef WB_VENDOR_HEADERS

namespace wb::detail {

enum class rounding { rz, ru, rd };

// The exact result is value + error, where `error` is too small to change a double.
WB_INLINE float rounded(rounding mode, double value, double error = 0) {
  const float nearest = float(value);
  const double excess = nearest == value ? error : value - nearest;
  const bool is_up = mode == rounding::ru || (mode == rounding::rz && value < 0);
  if (is_up ? excess > 0 : excess < 0) return nextafterf(nearest, is_up ? INFINITY : -INFINITY);
  return nearest;
}

WB_INLINE float rounded_sum(rounding mode, double a, double b) {
#pragma clang fp reassociate(off)
  // Terms that cancel give -0 when rounding down.
  const double sum = mode == rounding::rd ? -(-a - b) : a + b, b_part = sum - a;
  return rounded(mode, sum, (a - (sum - b_part)) + (b - b_part));
}

// As with a square root, the double is a float only if it is exact.
WB_INLINE float rounded_quotient(rounding mode, double a, double b) {
#pragma clang fp reassociate(off) reciprocal(off)
  return rounded(mode, a / b);
}

}  // namespace wb::detail

// Templates, so that a file's own definition of one of these is chosen instead.
#define WB_ROUNDED(name, mode, parameters, function, ...)                 \
  template <int = 0>                                                      \
  WB_INLINE float name##_##mode parameters {                              \
    return wb::detail::function(wb::detail::rounding::mode, __VA_ARGS__); \
  }
#define WB_DIRECTION(mode)                                                             \
  WB_ROUNDED(__fadd, mode, (float x, float y), rounded_sum, x, y)                      \
  WB_ROUNDED(__fsub, mode, (float x, float y), rounded_sum, x, -y)                     \
  WB_ROUNDED(__fmul, mode, (float x, float y), rounded, double(x) * y)                 \
  WB_ROUNDED(__fmaf, mode, (float x, float y, float z), rounded_sum, double(x) * y, z) \
  WB_ROUNDED(__fdiv, mode, (float x, float y), rounded_quotient, x, y)                 \
  WB_ROUNDED(__frcp, mode, (float x), rounded_quotient, 1, x)                          \
  WB_ROUNDED(__fsqrt, mode, (float x), rounded, sqrt(double(x)))                       \
  WB_ROUNDED(__double2float, mode, (double x), rounded, x)                             \
  WB_ROUNDED(__int2float, mode, (int x), rounded, x)                                   \
  WB_ROUNDED(__uint2float, mode, (unsigned x), rounded, x)
WB_DIRECTION(rz)
WB_DIRECTION(ru)
WB_DIRECTION(rd)
#undef WB_DIRECTION
#undef WB_ROUNDED

#endif
