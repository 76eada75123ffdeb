// Trigonometric functions and their inverses.
#pragma once

#include <wb/math/coefficients.h>
#include <wb/math/remainder.h>

namespace wb::detail::math {

// quadrant * pi/2 + rest, where |rest| is at most a little over pi/4.
template <class T> struct Angle {
  int quadrant;
  Pair<T> rest;
};

// The word of 2/pi that starts at this bit of the table.
template <class Word> WB_MATH Word two_over_pi_window(int position) {
  Word window = 0;
#pragma unroll
  for (int i = 0; i < int(sizeof(Word)) / 4; ++i) {
    int index = position / 32 + i;
    auto both = (unsigned long long)two_over_pi_word(index) << 32 | two_over_pi_word(index + 1);
    window = window << 16 << 16 | unsigned(both >> (32 - position % 32));
  }
  return window;
}

// Multiplies by 2/pi in integers. The bits before the three words used add only whole turns, and
// those after them are too small to matter.
template <class T> WB_MATH Angle<T> reduce_large(T a) {
  using Word = typename Format<T>::Word;
  using DoubleWord = typename Format<T>::DoubleWord;
  constexpr int width = 8 * sizeof(Word), digits = Format<T>::digits;

  int exponent;
  Word integer = Word(ldexp(frexp(a, &exponent), digits));
  int position = exponent - digits + 30;  // leaves two bits of the product before the point
  DoubleWord low = DoubleWord(integer) * two_over_pi_window<Word>(position + 2 * width);
  DoubleWord high = DoubleWord(integer) * two_over_pi_window<Word>(position + width) +
                    (DoubleWord(integer * two_over_pi_window<Word>(position)) << width) +
                    (low >> width);

  DoubleWord fraction = high << 2 | Word(low) >> (width - 2);
  bool round_up = fraction >> (2 * width - 1);
  if (round_up) fraction = -fraction;

  // Three pieces, each short enough to convert exactly.
  constexpr int piece = 2 * width / 3 + 1;
  constexpr Word mask = (Word(1) << piece) - 1;
  Pair<T> quarters = exact_sum(ldexp(T(Word(fraction >> 2 * piece)), 2 * piece - 2 * width),
                               ldexp(T(Word(fraction >> piece) & mask), piece - 2 * width)) +
                     ldexp(T(Word(fraction) & mask), -2 * width);
  Pair<T> rest = quarters * half_pi<T>();
  return {int(high >> (2 * width - 2)) + round_up, round_up ? -rest : rest};
}

// For a >= 0. Infinity and NaN give a rest of NaN.
template <class T> WB_MATH Angle<T> reduce(T a) {
  if (!isfinite(a)) return {0, {NAN, NAN}};
  if (__builtin_expect(a > pick<T>(0x1p18, 0x1p30), false)) return reduce_large(a);
  constexpr T third_part = pick<T>(-1.7151245e-15, -1.4973849048591698e-33);  // of pi/2
  T quadrant = rint(a * T(M_2_PI));
  Pair<T> second = exact_product(-quadrant, half_pi<T>().lo);
  Pair<T> rest = exact_sum(fma(-quadrant, half_pi<T>().hi, a), second.hi);
  return {int(quadrant), ordered_sum(rest.hi, rest.lo + fma(-quadrant, third_part, second.lo))};
}

// The same for the angle pi * a.
template <class T> WB_MATH Angle<T> reduce_half_turns(T a) {
  if (!isfinite(a)) return {0, {NAN, NAN}};
  a -= 2 * trunc(a / 2);
  T quadrant = rint(2 * a);
  return {int(quadrant), pi<T>() * (a - quadrant / 2)};
}

template <class T> WB_MATH Pair<T> sin_near_zero(Pair<T> x) {
  T square = x.hi * x.hi;
  return ordered_sum(x.hi, fma(square, fma(x.hi, sin_poly(square), -x.lo / 2), x.lo));
}

template <class T> WB_MATH Pair<T> cos_near_zero(Pair<T> x) {
  T square = x.hi * x.hi;
  return ordered_sum(T(1), fma(square, fma(square, cos_poly(square), T(-0.5)), -x.hi * x.lo));
}

template <class T> WB_MATH T sin(Angle<T> angle) {
  T result = angle.quadrant & 1 ? cos_near_zero(angle.rest).hi : sin_near_zero(angle.rest).hi;
  return angle.quadrant & 2 ? 0 - result : result;  // 0 - 0 is +0, which sinpi and cospi need
}

template <class T> WB_MATH T cos(Angle<T> angle) {
  return sin(Angle<T>{angle.quadrant + 1, angle.rest});
}

// An odd function's value at x, from its value at |x|.
template <class T> WB_MATH T odd_extension(T value, T x) { return signbit(x) ? -value : value; }

template <class T> WB_MATH T sin(T x) { return odd_extension(sin(reduce(fabs(x))), x); }
template <class T> WB_MATH T cos(T x) { return cos(reduce(fabs(x))); }
template <class T> WB_MATH T cospi(T x) { return cos(reduce_half_turns(fabs(x))); }
template <class T> WB_MATH T sinpi(T x) {
  return odd_extension(sin(reduce_half_turns(fabs(x))), x);
}

template <class T> WB_MATH void sin_and_cos(Angle<T> angle, T x, T* sine, T* cosine) {
  *sine = odd_extension(sin(angle), x);
  *cosine = cos(angle);
}
template <class T> WB_MATH void sincos(T x, T* sine, T* cosine) {
  sin_and_cos(reduce(fabs(x)), x, sine, cosine);
}
template <class T> WB_MATH void sincospi(T x, T* sine, T* cosine) {
  sin_and_cos(reduce_half_turns(fabs(x)), x, sine, cosine);
}

template <class T> WB_MATH T tan(T x) {
  Angle<T> angle = reduce(fabs(x));
  Pair<T> sine = sin_near_zero(angle.rest), cosine = cos_near_zero(angle.rest);
  bool odd = angle.quadrant & 1;
  return odd_extension(((odd ? -cosine : sine) / (odd ? sine : cosine)).hi, x);
}

// asin(a) for a <= 1/2, and acos(a) above, where asin is too steep for a polynomial.
template <class T> WB_MATH Pair<T> asin_or_acos(T a) {
  bool small = a <= T(0.5);
  T square = small ? a * a : (1 - a) / 2;
  Pair<T> sine = small ? Pair<T>{a, 0} : square_root(Pair<T>{square, 0});
  Pair<T> angle = ordered_sum(sine.hi, fma(sine.hi * square, asin_poly(square), sine.lo));
  return small ? angle : Pair<T>{2 * angle.hi, 2 * angle.lo};
}

template <class T> WB_MATH T asin(T x) {
  Pair<T> angle = asin_or_acos(fabs(x));
  return copysign(fabs(x) <= T(0.5) ? angle.hi : (half_pi<T>() - angle).hi, x);
}

template <class T> WB_MATH T acos(T x) {
  Pair<T> angle = asin_or_acos(fabs(x));
  if (fabs(x) <= T(0.5)) return (half_pi<T>() + (x < 0 ? angle : -angle)).hi;
  return x < 0 ? (pi<T>() - angle).hi : angle.hi;
}

template <class T> WB_MATH T atan2(T y, T x) {
  if (isnan(x) || isnan(y)) return NAN;
  T small = fmin(fabs(x), fabs(y)), large = fmax(fabs(x), fabs(y));
  T ratio = large == 0 ? 0 : isinf(small) ? 1 : small / large;
  T square = ratio * ratio;
  Pair<T> angle = ordered_sum(ratio, ratio * square * atan_poly(square));
  if (fabs(y) > fabs(x)) angle = half_pi<T>() - angle;
  if (signbit(x)) angle = pi<T>() - angle;
  return copysign(angle.hi, y);
}

template <class T> WB_MATH T atan(T x) { return atan2(x, T(1)); }

}  // namespace wb::detail::math

WB_MATH_UNARY(sin)
WB_MATH_UNARY(cos)
WB_MATH_UNARY(tan)
WB_MATH_UNARY(sinpi)
WB_MATH_UNARY(cospi)
WB_MATH_UNARY(asin)
WB_MATH_UNARY(acos)
WB_MATH_UNARY(atan)
WB_MATH_BINARY(atan2)

#define WB_MATH_BOTH(name)                                                                    \
  WB_MATH_LAZY void name##f(float x, float* s, float* c) { wb::detail::math::name(x, s, c); } \
  WB_MATH_LAZY void name(float x, float* s, float* c) { wb::detail::math::name(x, s, c); }    \
  WB_MATH_LAZY void name(double x, double* s, double* c) { wb::detail::math::name(x, s, c); }
WB_MATH_BOTH(sincos)
WB_MATH_BOTH(sincospi)
#undef WB_MATH_BOTH
