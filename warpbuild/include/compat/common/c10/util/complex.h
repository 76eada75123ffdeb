// c10::complex, with its arithmetic and its most used functions.
#pragma once

#include <wb/compat/torch_floats.h>

namespace c10 {

template <class T>
struct alignas(2 * sizeof(T)) complex {
  using value_type = T;
  T real_ = T(0), imag_ = T(0);

  constexpr complex() = default;
  WB_INLINE constexpr complex(const T &re, const T &im = T()) : real_(re), imag_(im) {}
  template <class U>
  WB_INLINE constexpr complex(const complex<U> &other) : real_(other.real_), imag_(other.imag_) {}

  WB_INLINE constexpr T real() const { return real_; }
  WB_INLINE constexpr T imag() const { return imag_; }
  WB_INLINE constexpr void real(T value) { real_ = value; }
  WB_INLINE constexpr void imag(T value) { imag_ = value; }

  friend WB_INLINE constexpr complex operator-(const complex &a) { return {-a.real_, -a.imag_}; }
  friend WB_INLINE constexpr complex operator+(const complex &a, const complex &b) {
    return {a.real_ + b.real_, a.imag_ + b.imag_};
  }
  friend WB_INLINE constexpr complex operator-(const complex &a, const complex &b) {
    return {a.real_ - b.real_, a.imag_ - b.imag_};
  }
  friend WB_INLINE constexpr complex operator*(const complex &a, const complex &b) {
    return {a.real_ * b.real_ - a.imag_ * b.imag_, a.real_ * b.imag_ + a.imag_ * b.real_};
  }
  friend WB_INLINE constexpr complex operator*(const complex &a, const T &b) {
    return {a.real_ * b, a.imag_ * b};
  }
  friend WB_INLINE constexpr complex operator*(const T &a, const complex &b) { return b * a; }
  friend WB_INLINE constexpr complex operator/(const complex &a, const T &b) {
    return {a.real_ / b, a.imag_ / b};
  }
  // Smith's method, which squares nothing and so does not overflow early.
  friend WB_INLINE complex operator/(const complex &a, const complex &b) {
    if (b.imag_ == T(0)) return a / b.real_;
    if (fabs(b.real_) < fabs(b.imag_))
      return complex(a.imag_, -a.real_) / complex(b.imag_, -b.real_);
    const T ratio = b.imag_ / b.real_;
    return a * complex(T(1), -ratio) / (b.real_ + b.imag_ * ratio);
  }
  friend WB_INLINE constexpr bool operator==(const complex &a, const complex &b) {
    return a.real_ == b.real_ && a.imag_ == b.imag_;
  }
  friend WB_INLINE constexpr bool operator!=(const complex &a, const complex &b) {
    return !(a == b);
  }

#define WB_ASSIGNMENT(op)                                             \
  template <class Other>                                              \
  WB_INLINE constexpr complex &operator op## = (const Other &other) { \
    return *this = *this op other;                                    \
  }
  WB_ASSIGNMENT(+)
  WB_ASSIGNMENT(-)
  WB_ASSIGNMENT(*)
  WB_ASSIGNMENT(/)
#undef WB_ASSIGNMENT
};

}  // namespace c10

#include <cmath>

namespace std {

#define WB_FUNCTION(Result, name, ...)              \
  template <class T>                                \
  WB_INLINE Result name(const c10::complex<T> &z) { \
    return __VA_ARGS__;                             \
  }
WB_FUNCTION(T, real, z.real_)
WB_FUNCTION(T, imag, z.imag_)
WB_FUNCTION(T, abs, ::hypot(z.real_, z.imag_))
WB_FUNCTION(T, arg, ::atan2(z.imag_, z.real_))
WB_FUNCTION(T, norm, z.real_ *z.real_ + z.imag_ * z.imag_)
WB_FUNCTION(c10::complex<T>, conj, {z.real_, -z.imag_})
WB_FUNCTION(c10::complex<T>, exp, c10::complex<T>(::cos(z.imag_), ::sin(z.imag_)) * ::exp(z.real_))
#undef WB_FUNCTION

}  // namespace std
