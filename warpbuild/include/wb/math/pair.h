// Twice a type's precision, as an unevaluated sum. Float code thus needs no doubles, which Radeon
// cards run slowly. Operands must be finite.
#pragma once

#include <wb/math/basic.h>

namespace wb::detail::math {

template <class T> struct Pair {
  T hi, lo;
};

// One value for each precision.
template <class T> constexpr T pick(double for_float, double for_double) {
  return T(sizeof(T) == sizeof(float) ? for_float : for_double);
}

template <class T> constexpr Pair<T> split(double hi, double lo) {
  return {T(hi), T(hi - T(hi) + lo)};
}
template <class T> constexpr Pair<T> ln2() { return split<T>(M_LN2, 2.3190468138462996e-17); }
template <class T> constexpr Pair<T> ln10() { return split<T>(M_LN10, -2.1707562233822494e-16); }
template <class T> constexpr Pair<T> pi() { return split<T>(M_PI, 1.2246467991473532e-16); }
template <class T> constexpr Pair<T> half_pi() { return {pi<T>().hi / 2, pi<T>().lo / 2}; }

// Exact when |large| >= |small|, or large is zero.
template <class T> WB_MATH Pair<T> ordered_sum(T large, T small) {
  T hi = large + small;
  return {hi, small - (hi - large)};
}

template <class T> WB_MATH Pair<T> exact_sum(T a, T b) {
  T hi = a + b;
  T b_part = hi - a;
  return {hi, (a - (hi - b_part)) + (b - b_part)};
}

template <class T> WB_MATH Pair<T> exact_product(T a, T b) {
  T hi = a * b;
  return {hi, fma(a, b, -hi)};
}

template <class T> WB_MATH Pair<T> operator-(Pair<T> a) { return {-a.hi, -a.lo}; }

template <class T> WB_MATH Pair<T> operator+(Pair<T> a, T b) {
  Pair<T> sum = exact_sum(a.hi, b);
  return ordered_sum(sum.hi, sum.lo + a.lo);
}

template <class T> WB_MATH Pair<T> operator+(Pair<T> a, Pair<T> b) {
  Pair<T> sum = exact_sum(a.hi, b.hi);
  return ordered_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

template <class T> WB_MATH Pair<T> operator-(Pair<T> a, Pair<T> b) { return a + -b; }

template <class T> WB_MATH Pair<T> operator*(Pair<T> a, T b) {
  Pair<T> product = exact_product(a.hi, b);
  return ordered_sum(product.hi, fma(a.lo, b, product.lo));
}

template <class T> WB_MATH Pair<T> operator*(Pair<T> a, Pair<T> b) {
  Pair<T> product = exact_product(a.hi, b.hi);
  return ordered_sum(product.hi, fma(a.hi, b.lo, fma(a.lo, b.hi, product.lo)));
}

template <class T> WB_MATH Pair<T> operator/(Pair<T> a, Pair<T> b) {
  T reciprocal = 1 / b.hi;
  T quotient = a.hi * reciprocal;
  T rest = fma(-quotient, b.lo, fma(-quotient, b.hi, a.hi) + a.lo);
  return ordered_sum(quotient, rest * reciprocal);
}

template <class T> WB_MATH Pair<T> square_root(Pair<T> a) {
  T root = sqrt(a.hi);
  return {root, root == 0 ? 0 : (fma(-root, root, a.hi) + a.lo) / (2 * root)};
}

// The polynomial with these coefficients, constant term first.
template <class T, int count> WB_MATH T horner(T v, const T (&coefficients)[count]) {
  T sum = coefficients[count - 1];
#pragma unroll
  for (int i = count - 2; i >= 0; --i) sum = fma(sum, v, coefficients[i]);
  return sum;
}

// Unlike fmin and fmax, this keeps a NaN.
template <class T> WB_MATH T limit_magnitude(T x, T limit) {
  return fabs(x) > limit ? copysign(limit, x) : x;
}

}  // namespace wb::detail::math
