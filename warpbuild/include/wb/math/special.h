// The error and gamma functions.
#pragma once

#include <wb/math/exponential.h>
#include <wb/math/trigonometric.h>

namespace wb::detail::math {

// For |x| <= 1.
template <class T> WB_MATH T erf_near_zero(T x) { return fma(x, erf_poly(x * x), x); }

// For 0 <= a <= 30. The square comes apart from `a` because the result magnifies its error.
template <class T> WB_MATH T erfc_tail(T a, Pair<T> square) {
  Exponential<T> e = exp_parts(-square);
  T scaled = mantissa(e) / (1 + 2 * a);
  return ldexp(fma(scaled, erfc_poly((a - 3) / (a + 3)), scaled), e.exponent);
}

template <class T> WB_MATH T erf(T x) {
  T a = limit_magnitude(fabs(x), T(30));
  return a < 1 ? erf_near_zero(x) : copysign(1 - erfc_tail(a, exact_product(a, a)), x);
}

template <class T> WB_MATH T erfc(T x, Pair<T> square) {
  if (fabs(x) < T(0.5)) return 1 - erf_near_zero(x);
  T tail = erfc_tail(fabs(x), square);
  return x < 0 ? 2 - tail : tail;
}

template <class T> WB_MATH T erfc(T x) {
  x = limit_magnitude(x, T(30));
  return erfc(x, exact_product(x, x));
}

template <class T> WB_MATH T normcdf(T x) {
  x = limit_magnitude(x, T(42));
  return erfc(x * T(-M_SQRT1_2), exact_product(x, x / 2)) / 2;
}

// Halley's iteration, from the inverse of erf(x)^2 = 1 - exp(-x^2 (4/pi + k x^2) / (1 + k x^2)).
template <class T> WB_MATH T erfinv(T y) {
  T a = fabs(y);
  if (!(a < 1)) return a == 1 ? y * INFINITY : NAN;
  constexpr T k = T(8 * (M_PI - 3) / (3 * M_PI * (4 - M_PI)));  // matches the series at 0
  constexpr T half_root_pi = T(1 / M_2_SQRTPI);
  T w = -log_pair((1 - a) * (1 + a)).hi;
  T t = T(M_2_PI) / k - w / 2;
  T x = a < T(0.1) ? a * half_root_pi : sqrt(sqrt(t * t + w / k) - t);
#pragma nounroll
  for (int i = 0; i < int(pick<T>(2, 3)); ++i) {
    Pair<T> square = exact_product(x, x);
    T excess = x < T(0.75) ? fma(x, erf_poly(square.hi), x - a) : (1 - a) - erfc_tail(x, square);
    T newton = excess * half_root_pi * exp(square);
    x -= newton / fma(x, newton, T(1));
  }
  return copysign(x, y);
}

// For a positive x that is far from overflow.
template <class T> WB_MATH Pair<T> lgamma_pair(T x) {
  if (x >= 8) {
    Pair<T> stirling = log_pair(x) * exact_sum(x, T(-0.5)) + -x;
    constexpr Pair<T> half_log_two_pi = split<T>(0.9189385332046728, -3.8782941580672414e-17);
    return stirling + half_log_two_pi + stirling_poly(1 / (x * x)) / x;
  }
  // gamma(x + 1) = x gamma(x) leads to 2 + v, where the polynomial holds.
  T nearest = rint(x), v = x - nearest;
  Pair<T> factors = nearest == 0 ? ordered_sum(T(1), x) : Pair<T>{nearest == 1 ? x : 1, 0};
  for (T k = 2; k < nearest; ++k) factors = factors * (k + v);
  Pair<T> shift = log_pair(factors);
  if (nearest == 0) shift = shift + log_pair(x);
  constexpr Pair<T> one_less_euler = split<T>(0.42278433509846713, 4.942915152430645e-18);
  return (one_less_euler + v * lgamma_poly(v)) * v + (nearest < 2 ? -shift : shift);
}

// log|gamma(x)| away from the poles, by gamma(x) gamma(-x) = -pi / (x sin(pi x)) below 0.
template <class T> WB_MATH Pair<T> log_abs_gamma(T x) {
  T a = fabs(x);
  Pair<T> result = lgamma_pair(a);
  if (x > 0 || a < root_epsilon<T>() * root_epsilon<T>()) return result;
  return log_pair(pi<T>() / exact_product(a, fabs(sinpi(a)))) - result;
}

template <class T> WB_MATH bool is_gamma_pole(T x) { return x <= 0 && trunc(x) == x; }

template <class T> WB_MATH T lgamma(T x) {
  if (!isfinite(x)) return fabs(x);
  if (is_gamma_pole(x)) return INFINITY;
  return x > T(0x1p60) ? x * (log_pair(x) + T(-1)).hi : log_abs_gamma(x).hi;
}

template <class T> WB_MATH T tgamma(T x) {
  if (x == 0) return 1 / x;
  if (isnan(x) || is_gamma_pole(x)) return NAN;
  T magnitude = exp(log_abs_gamma(fmin(x, T(200))));
  return x < 0 ? copysign(magnitude, sinpi(x)) : magnitude;
}

}  // namespace wb::detail::math

WB_MATH_UNARY(erf)
WB_MATH_UNARY(erfc)
WB_MATH_UNARY(erfinv)
WB_MATH_UNARY(normcdf)
WB_MATH_UNARY(lgamma)
WB_MATH_UNARY(tgamma)
