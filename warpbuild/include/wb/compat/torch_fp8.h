// c10's 8-bit floats. They compute as floats.
#pragma once

#include <wb/compat/float8.h>
#include <wb/compat/torch_floats.h>

namespace c10 {
namespace detail {

template <class Format, bool Saturates>
struct float8 : small_float<float8<Format, Saturates>> {
  unsigned char x;

  struct from_bits_t {};
  static WB_INLINE constexpr from_bits_t from_bits() { return {}; }

  float8() = default;
  WB_INLINE constexpr float8(unsigned char bits, from_bits_t) : x(bits) {}
  WB_INLINE float8(float value) : x(Format::encode(value, Saturates)) {}
  WB_INLINE operator float() const { return Format::decode(x); }
};

}  // namespace detail

using Float8_e4m3fn = detail::float8<wb::detail::e4m3_format, true>;
using Float8_e5m2 = detail::float8<wb::detail::e5m2_format, false>;
using Float8_e4m3fnuz = detail::float8<wb::detail::e4m3fnuz_format, false>;
using Float8_e5m2fnuz = detail::float8<wb::detail::e5m2fnuz_format, false>;

}  // namespace c10
