// CUDA's arithmetic on the bytes or halves of a word, for the other targets. All are templates, so
// they cost nothing until they are called, and a user's own definition wins.
#pragma once

#include <wb/math.h>
#include <wb/vector_types.h>

#ifndef WB_NVIDIA

namespace wb::detail {

enum class lanewise {
  add,
  add_saturated,
  sub,
  sub_saturated,
  max,
  min,
  distance,
  average,
  eq,
  ne,
  lt,
  le,
  gt,
  ge
};

template <class Part>
WB_INLINE int part_of(unsigned word, int i) {
  return Part(word >> 8 * sizeof(Part) * i);
}

// A comparison gives `truth` where it holds.
template <class Part>
WB_INLINE unsigned each_part(lanewise op, unsigned x, unsigned y, int truth) {
  constexpr int bits = 8 * sizeof(Part), least = Part(-1) < 0 ? -(1 << (bits - 1)) : 0;
  constexpr int most = least + (1 << bits) - 1;
  unsigned word = 0;
  for (int i = 0; i < 32 / bits; i++) {
    const int a = part_of<Part>(x, i), b = part_of<Part>(y, i);
    const int results[] = {
        a + b,
        min(max(a + b, least), most),
        a - b,
        min(max(a - b, least), most),
        max(a, b),
        min(a, b),
        a < b ? b - a : a - b,
        (a + b + (a + b >= 0)) >> 1,
        (a == b) * truth,
        (a != b) * truth,
        (a < b) * truth,
        (a <= b) * truth,
        (a > b) * truth,
        (a >= b) * truth,
    };
    word |= (unsigned(results[int(op)]) & ((1u << bits) - 1)) << bits * i;
  }
  return word;
}

template <class A, class B, class Sum>
WB_INLINE Sum dot(unsigned x, unsigned y, Sum sum) {
  unsigned total = sum;
  for (int i = 0; i < int(4 / sizeof(A)); i++) total += part_of<A>(x, i) * part_of<B>(y, i);
  return total;
}

}  // namespace wb::detail

#define WB_PARTS(name, Part, op, truth)                                        \
  template <int = 0>                                                           \
  WB_INLINE unsigned name(unsigned a, unsigned b) {                            \
    return wb::detail::each_part<Part>(wb::detail::lanewise::op, a, b, truth); \
  }
#define WB_SIGNED(name, op, truth) \
  WB_PARTS(name##4, int8_t, op, truth) WB_PARTS(name##2, int16_t, op, truth)
#define WB_UNSIGNED(name, op, truth) \
  WB_PARTS(name##4, uint8_t, op, truth) WB_PARTS(name##2, uint16_t, op, truth)
#define WB_BOTH(name, op, truth) WB_SIGNED(name##s, op, truth) WB_UNSIGNED(name##u, op, truth)
#define WB_ORDER(op) WB_BOTH(__vcmp##op, op, -1) WB_BOTH(__vset##op, op, 1)
#define WB_EQUALITY(op) WB_UNSIGNED(__vcmp##op, op, -1) WB_UNSIGNED(__vset##op, op, 1)
WB_UNSIGNED(__vadd, add, 0)
WB_UNSIGNED(__vsub, sub, 0)
WB_SIGNED(__vaddss, add_saturated, 0)
WB_UNSIGNED(__vaddus, add_saturated, 0)
WB_SIGNED(__vsubss, sub_saturated, 0)
WB_UNSIGNED(__vsubus, sub_saturated, 0)
WB_BOTH(__vmax, max, 0)
WB_BOTH(__vmin, min, 0)
WB_BOTH(__vabsdiff, distance, 0)
WB_BOTH(__vavg, average, 0)
WB_EQUALITY(eq)
WB_EQUALITY(ne)
WB_ORDER(lt)
WB_ORDER(le)
WB_ORDER(gt)
WB_ORDER(ge)
#undef WB_EQUALITY
#undef WB_ORDER
#undef WB_BOTH
#undef WB_UNSIGNED
#undef WB_SIGNED
#undef WB_PARTS

#define WB_FUNCTION(Result, name, parameters, ...) \
  template <int = 0>                               \
  WB_INLINE Result name parameters {               \
    return __VA_ARGS__;                            \
  }
#define WB_FROM_OTHERS(n, Part, ones)                                                \
  WB_FUNCTION(unsigned, __vneg##n, (unsigned a), __vsub##n(0, a))                    \
  WB_FUNCTION(unsigned, __vnegss##n, (unsigned a), __vsubss##n(0, a))                \
  WB_FUNCTION(unsigned, __vabs##n, (unsigned a), __vabsdiffs##n(a, 0))               \
  WB_FUNCTION(unsigned, __vabsss##n, (unsigned a), __vmaxs##n(a, __vsubss##n(0, a))) \
  WB_FUNCTION(unsigned, __vsads##n, (unsigned a, unsigned b),                        \
              wb::detail::dot<Part, Part>(__vabsdiffs##n(a, b), ones, 0u))           \
  WB_FUNCTION(unsigned, __vsadu##n, (unsigned a, unsigned b),                        \
              wb::detail::dot<Part, Part>(__vabsdiffu##n(a, b), ones, 0u))
WB_FROM_OTHERS(4, uint8_t, 0x01010101)
WB_FROM_OTHERS(2, uint16_t, 0x00010001)
#undef WB_FROM_OTHERS

WB_FUNCTION(int, __dp4a, (int a, int b, int c), wb::detail::dot<int8_t, int8_t>(a, b, c))
WB_FUNCTION(unsigned, __dp4a, (unsigned a, unsigned b, unsigned c),
            wb::detail::dot<uint8_t, uint8_t>(a, b, c))
WB_FUNCTION(int, __dp4a, (char4 a, char4 b, int c),
            __dp4a(wb::detail::bit_cast<int>(a), wb::detail::bit_cast<int>(b), c))
WB_FUNCTION(unsigned, __dp4a, (uchar4 a, uchar4 b, unsigned c),
            __dp4a(wb::detail::bit_cast<unsigned>(a), wb::detail::bit_cast<unsigned>(b), c))
WB_FUNCTION(int, __dp2a_lo, (int a, int b, int c), wb::detail::dot<int16_t, int8_t>(a, b, c))
WB_FUNCTION(int, __dp2a_hi, (int a, int b, int c), __dp2a_lo(a, b >> 16, c))
#undef WB_FUNCTION

#endif
