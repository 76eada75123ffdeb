// Exponentials, logarithms, powers and hyperbolic functions.
#pragma once

#include <wb/math/coefficients.h>
#include <wb/math/remainder.h>

namespace wb::detail::math {

// e^x as 2^exponent (1 + head + tail), so that callers can scale last.
template <class T> struct Exponential {
  int exponent;
  T head, tail;
};

// Past this, e^x and e^-x are far outside both types.
template <class T> constexpr T exp_limit() { return 1000; }

template <class T> WB_MATH Exponential<T> exp_parts(Pair<T> x) {
  if (fabs(x.hi) > exp_limit<T>()) x = {copysign(exp_limit<T>(), x.hi), 0};
  T doublings = rint(x.hi * T(M_LOG2E));
  T head = fma(-doublings, ln2<T>().hi, x.hi);  // exact
  T rest = fma(-doublings, ln2<T>().lo, x.lo);
  T tail = head * head * exp_poly(head);
  return {isnan(doublings) ? 0 : int(doublings), head, fma(rest, 1 + head + tail, tail)};
}

// e^x / 2^exponent.
template <class T> WB_MATH T mantissa(Exponential<T> e) {
  Pair<T> sum = ordered_sum(T(1), e.head);
  return sum.hi + (sum.lo + e.tail);
}

// (e^x - 1) / 2^exponent.
template <class T> WB_MATH Pair<T> mantissa_less_one(Exponential<T> e) {
  return exact_sum(T(1), -ldexp(T(1), -e.exponent)) + e.head + e.tail;
}

template <class T> WB_MATH T exp(Pair<T> x) {
  Exponential<T> e = exp_parts(x);
  return ldexp(mantissa(e), e.exponent);
}

// For a positive, finite x. Keeps about 12 bits more than T, which pow needs.
template <class T> WB_MATH Pair<T> log_pair(T x) {
  int exponent;
  T m = frexp(x, &exponent);
  if (m < T(M_SQRT1_2)) {
    m *= 2;
    --exponent;
  }
  // log(m) = 2 atanh(s)
  Pair<T> s = Pair<T>{m - 1, 0} / exact_sum(m, T(1));
  Pair<T> square = s * s;
  Pair<T> series = split<T>(2.0 / 3, 3.700743415417188e-17) + square.hi * log_poly(square.hi);
  return ln2<T>() * T(exponent) + s * (square * series + T(2));
}

template <class T> WB_MATH Pair<T> log_pair(Pair<T> x) { return log_pair(x.hi) + x.lo / x.hi; }

// `result`, unless x is a special case of every logarithm.
template <class T> WB_MATH T checked_log(T x, Pair<T> result) {
  return x > 0 ? (isinf(x) ? x : result.hi) : x == 0 ? -INFINITY : NAN;
}

// The compiler builds the float forms on AMD's own exp2 and log2 instructions.
WB_MATH float exp(float x) { return __builtin_expf(x); }
WB_MATH float exp2(float x) { return __builtin_exp2f(x); }
WB_MATH float log(float x) { return __builtin_logf(x); }
WB_MATH float log2(float x) { return __builtin_log2f(x); }
WB_MATH float log10(float x) { return __builtin_log10f(x); }

template <class T> WB_MATH T exp(T x) { return exp(Pair<T>{x, 0}); }
template <class T> WB_MATH T exp2(T x) { return exp(ln2<T>() * limit_magnitude(x, T(2000))); }
template <class T> WB_MATH T exp10(T x) { return exp(ln10<T>() * limit_magnitude(x, T(2000))); }
template <class T> WB_MATH T log(T x) { return checked_log(x, log_pair(x)); }
template <class T> WB_MATH T log2(T x) { return checked_log(x, log_pair(x) / ln2<T>()); }
template <class T> WB_MATH T log10(T x) { return checked_log(x, log_pair(x) / ln10<T>()); }

template <class T> WB_MATH T expm1(T x) {
  if (x == 0) return x;
  if (x < -40) return -1;
  Exponential<T> e = exp_parts(Pair<T>{x, 0});
  return ldexp(mantissa_less_one(e).hi, e.exponent);
}

template <class T> WB_MATH T log1p(T x) {
  if (x == 0) return x;
  Pair<T> sum = exact_sum(T(1), x);
  return checked_log(sum.hi, log_pair(sum));
}

template <class T> WB_MATH T pow(T x, T y) {
  if (x == 1 || y == 0) return 1;
  if (isnan(x) || isnan(y)) return NAN;
  bool whole = trunc(y) == y;
  T magnitude;
  if (x == 0 || isinf(x)) {
    magnitude = (x == 0) == (y < 0) ? INFINITY : 0;
  } else {
    if (x < 0 && !whole) return NAN;
    // By 1e20, even the neighbours of 1 have overflowed or vanished.
    magnitude = exp(log_pair(fabs(x)) * limit_magnitude(y, T(1e20)));
  }
  bool odd = whole && trunc(y / 2) != y / 2;
  return odd ? copysign(magnitude, x) : magnitude;
}

template <class T> WB_MATH T cbrt(T x) {
  if (x == 0 || !isfinite(x)) return x;
  return copysign(exp(log_pair(fabs(x)) / Pair<T>{3, 0}), x);
}

template <class T> WB_MATH T hypot(T x, T y) {
  if (isinf(x) || isinf(y)) return INFINITY;
  int exponent = exponent_of(fmax(fabs(x), fabs(y)));
  x = ldexp(x, -exponent);
  y = ldexp(y, -exponent);
  return ldexp(sqrt(fma(x, x, y * y)), exponent);
}

// With m = e^|x| - 1 this is (m + m / (m + 1)) / 2, in which nothing cancels.
template <class T> WB_MATH T sinh(T x) {
  Exponential<T> e = exp_parts(Pair<T>{fabs(x), 0});
  Pair<T> m = mantissa_less_one(e);
  T twice = m.hi + (m.lo + ldexp(m.hi / mantissa(e), -e.exponent));
  return copysign(ldexp(twice, e.exponent - 1), x);
}

template <class T> WB_MATH T cosh(T x) {
  Exponential<T> e = exp_parts(Pair<T>{fabs(x), 0});
  T m = mantissa(e);
  return ldexp(m + ldexp(1 / m, -2 * e.exponent), e.exponent - 1);
}

template <class T> WB_MATH T tanh(T x) {
  T a = fabs(x), square = a * a;
  if (square < T(0.4)) return copysign(fma(a * square, tanh_poly(square), a), x);
  return copysign(1 - 2 / (exp(Pair<T>{2 * a, 0}) + 1), x);
}

// Below this, x^2 is lost beside 1; above its reciprocal, 1 is lost beside x^2.
template <class T> constexpr T root_epsilon() { return pick<T>(0x1p-13, 0x1p-27); }

// log(a + sqrt(a^2 + offset))
template <class T> WB_MATH T log_of_root_sum(T a, T offset) {
  if (!isfinite(a)) return a;
  bool large = a > 1 / root_epsilon<T>();
  Pair<T> result = log_pair(large ? Pair<T>{a, 0} : square_root(exact_product(a, a) + offset) + a);
  return large ? (result + ln2<T>()).hi : result.hi;
}

template <class T> WB_MATH T asinh(T x) {
  return fabs(x) < root_epsilon<T>() ? x : copysign(log_of_root_sum(fabs(x), T(1)), x);
}

template <class T> WB_MATH T acosh(T x) { return x < 1 ? NAN : log_of_root_sum(x, T(-1)); }

template <class T> WB_MATH T atanh(T x) {
  T a = fabs(x);
  if (a < root_epsilon<T>()) return x;
  if (!(a < 1)) return a == 1 ? x * INFINITY : NAN;
  return copysign(log_pair(ordered_sum(T(1), a) / ordered_sum(T(1), -a)).hi / 2, x);
}

}  // namespace wb::detail::math

WB_MATH_UNARY(exp)
WB_MATH_UNARY(exp2)
WB_MATH_UNARY(exp10)
WB_MATH_UNARY(expm1)
WB_MATH_UNARY(log)
WB_MATH_UNARY(log2)
WB_MATH_UNARY(log10)
WB_MATH_UNARY(log1p)
WB_MATH_BINARY(pow)
WB_MATH_UNARY(cbrt)
WB_MATH_BINARY(hypot)
WB_MATH_UNARY(sinh)
WB_MATH_UNARY(cosh)
WB_MATH_UNARY(tanh)
WB_MATH_UNARY(asinh)
WB_MATH_UNARY(acosh)
WB_MATH_UNARY(atanh)
