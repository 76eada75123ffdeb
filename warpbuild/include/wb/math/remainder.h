// Functions whose result is exact.
#pragma once

#include <wb/math/pair.h>

namespace wb::detail::math {

template <class T> struct Format;
template <> struct Format<float> {
  using Word = unsigned;
  using DoubleWord = unsigned long long;
  static constexpr int digits = FLT_MANT_DIG;
};
template <> struct Format<double> {
  using Word = unsigned long long;
  using DoubleWord = unsigned __int128;
  static constexpr int digits = DBL_MANT_DIG;
};

template <class T> WB_MATH int exponent_of(T x) {
  int exponent;
  frexp(x, &exponent);
  return exponent;
}

// Long division, with as many quotient bits in each step as keep the step exact.
template <class T> WB_MATH T fmod(T x, T y) {
  if (!isfinite(x) || isnan(y) || y == 0) return NAN;
  T rest = fabs(x), divisor = fabs(y);
  while (rest >= divisor) {
    int shift = exponent_of(rest) - exponent_of(divisor) - (Format<T>::digits - 2);
    T step = ldexp(divisor, shift > 0 ? shift : 0);
    rest = fma(-trunc(rest / step), step, rest);
    if (rest < 0) rest += step;
  }
  return copysign(rest, x);
}

template <class T> WB_MATH T remainder(T x, T y) {
  T divisor = fabs(y);
  T rest = fmod(fabs(x), 2 * divisor);  // twice, so that ties can go to the even quotient
  if (2 * rest > divisor) {
    rest -= divisor;
    if (2 * rest >= divisor) rest -= divisor;
  }
  return signbit(x) ? -rest : rest;
}

template <class T> WB_MATH T modf(T x, T* whole) {
  *whole = trunc(x);
  return copysign(isinf(x) ? 0 : x - *whole, x);
}

template <class T> WB_MATH T fdim(T x, T y) { return x <= y ? 0 : x - y; }

template <class T> WB_MATH T logb(T x) {
  return x == 0 ? -INFINITY : isfinite(x) ? T(exponent_of(x) - 1) : fabs(x);
}

template <class T> WB_MATH T nextafter(T x, T toward) {
  if (isnan(x) || isnan(toward)) return NAN;
  if (x == toward) return toward;
  if (x == 0) return copysign(pick<T>(FLT_TRUE_MIN, DBL_TRUE_MIN), toward);
  auto bits = __builtin_bit_cast(typename Format<T>::Word, x);
  return __builtin_bit_cast(T, (x < toward) == (x > 0) ? bits + 1 : bits - 1);
}

}  // namespace wb::detail::math

WB_MATH_BINARY(fmod)
WB_MATH_BINARY(remainder)
WB_MATH_BINARY(fdim)
WB_MATH_BINARY(nextafter)
WB_MATH_UNARY(logb)

WB_MATH float modff(float x, float* whole) { return wb::detail::math::modf(x, whole); }
WB_MATH float modf(float x, float* whole) { return wb::detail::math::modf(x, whole); }
WB_MATH double modf(double x, double* whole) { return wb::detail::math::modf(x, whole); }
