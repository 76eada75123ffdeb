// The codes of the 8-bit floats, converted in software.
#pragma once

#include <wb/device.h>

namespace wb::detail {

// Codes above `Largest` are infinite, if there is that, and then NaN. If there is no room for
// either, the format is one of AMD's: its exponent is one lower, and NaN takes the code of -0.
template <int MantissaBits, unsigned Largest, bool HasInfinity>
struct float8_format {
  static constexpr int precision = MantissaBits + 1, shift = 23 - MantissaBits;
  static constexpr bool has_infinity = HasInfinity, has_one_zero = Largest == 0x7f;
  static constexpr int bias = (1 << (6 - MantissaBits)) - 1 + has_one_zero;
  static constexpr unsigned largest = Largest, nan = has_one_zero ? 0x80 : 0x7f;
  static constexpr unsigned rebias = unsigned(127 - bias) << 23;
  static constexpr float least = 1.0f / (1 << (bias - 1 + MantissaBits));

  static WB_INLINE float decode(unsigned bits) {
    const unsigned code = bits & 0x7f;
    if (code > Largest + HasInfinity || bits == nan) return NAN;
    const float size = code > Largest         ? INFINITY
                       : code >> MantissaBits ? __uint_as_float((code << shift) + rebias)
                                              : code * least;
    return bits & 0x80 ? -size : size;
  }

  // A value that is too large gets the largest code, or else the one after it.
  static WB_INLINE unsigned encode(float value, bool saturates) {
    const float size = fabsf(value);
    const unsigned bits = __float_as_uint(size) - rebias,
                   sign = __float_as_uint(value) >> 24 & 0x80;
    if (size != size) return sign | nan;
    const unsigned code = size < least * (1 << MantissaBits)
                              ? unsigned(rintf(size / least))
                              : (bits + (1u << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
    return has_one_zero && code == 0 ? 0 : sign | min(code, Largest + !saturates);
  }
};

using e4m3_format = float8_format<3, 0x7e, false>;
using e5m2_format = float8_format<2, 0x7b, true>;
using e4m3fnuz_format = float8_format<3, 0x7f, false>;
using e5m2fnuz_format = float8_format<2, 0x7f, false>;

}  // namespace wb::detail
