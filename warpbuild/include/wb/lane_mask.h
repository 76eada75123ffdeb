// Sets of lanes, and the types that refuse to treat 64 lanes as 32.
#pragma once

#include <wb/base.h>

namespace wb {

constexpr int warp_size = WB_WARP_SIZE;

#if WB_WARP_SIZE == 64
using lane_mask = uint64_t;
#else
using lane_mask = uint32_t;
#endif

constexpr lane_mask full_mask = ~lane_mask(0);

// Lanes 0 to count - 1, for any count from 0 to warp_size.
WB_INLINE constexpr lane_mask lanes_below(int count) {
  return count >= warp_size ? full_mask : (lane_mask(1) << count) - 1;
}

namespace detail {

template <class T>
constexpr bool is_whole_mask = warp_size == 32 || sizeof(T) == 8;

#if WB_WARP_SIZE == 32
#define WB_NARROW_MASK
#else
#define WB_NARROW_MASK                                                                        \
  __attribute__((                                                                             \
      unavailable("this target has 64 lanes, so a 32-bit mask leaves half of them out: pass " \
                  "wb::full_mask or a wb::lane_mask, or set 'logical_warp: 32'")))
#endif

#if WB_WARP_SIZE == 64

#define WB_NARROWED_BALLOT                                                           \
  __attribute__((                                                                    \
      unavailable("this target has 64 lanes, so a ballot needs 64 bits: keep it in " \
                  "a wb::lane_mask and count it with wb::popcount, or set "          \
                  "'logical_warp: 32'")))

// Acts as a lane_mask, except that it does not narrow. -Wshorten-64-to-32 would say the same of
// every int64_t dimension that is passed as an int.
struct ballot_result {
  lane_mask bits;

  ballot_result() = default;
  WB_INLINE constexpr ballot_result(lane_mask bits) : bits(bits) {}
  WB_INLINE constexpr explicit operator bool() const { return bits != 0; }
  template <class T, enable_if_t<is_same<T, bool> || (is_integer<T> && sizeof(T) == 8)> = 0>
  WB_INLINE constexpr operator T() const {
    return T(bits);
  }
  template <class T, enable_if_t<is_integer<T> && sizeof(T) < 8, long> = 0>
  WB_NARROWED_BALLOT __device__ operator T() const;

  WB_INLINE constexpr ballot_result operator~() const { return ~bits; }
  WB_INLINE constexpr ballot_result operator-() const { return -bits; }
};

template <class T>
constexpr bool is_mask_operand = is_integer<T> || is_one_of<T, bool, ballot_result>;

#define WB_BALLOT_OPERATOR(Result, op)                                                             \
  template <                                                                                       \
      class A, class B,                                                                            \
      enable_if_t<is_one_of<ballot_result, A, B> && is_mask_operand<A> && is_mask_operand<B>> = 0> \
  WB_INLINE constexpr Result operator op(A a, B b) {                                               \
    return lane_mask(a) op lane_mask(b);                                                           \
  }
#define WB_BALLOT_ARITHMETIC(Result, op)                                                         \
  WB_BALLOT_OPERATOR(Result, op)                                                                 \
  template <class A, class B, enable_if_t<is_one_of<ballot_result, A, B> && sizeof(A) == 8> = 0> \
  WB_INLINE constexpr A &operator op## = (A & a, B b) {                                          \
    return a = A(lane_mask(a) op lane_mask(b));                                                  \
  }                                                                                              \
  template <class A, enable_if_t<sizeof(A) < 8> = 0>                                             \
  WB_NARROWED_BALLOT __device__ A &operator op## = (A &, ballot_result);

WB_BALLOT_ARITHMETIC(ballot_result, &)
WB_BALLOT_ARITHMETIC(ballot_result, |)
WB_BALLOT_ARITHMETIC(ballot_result, ^)
WB_BALLOT_ARITHMETIC(ballot_result, +)
WB_BALLOT_ARITHMETIC(ballot_result, -)
WB_BALLOT_ARITHMETIC(ballot_result, <<)
// Shifting right is how a part of a ballot is picked on purpose, so that result may narrow.
WB_BALLOT_ARITHMETIC(lane_mask, >>)
WB_BALLOT_OPERATOR(bool, ==)
WB_BALLOT_OPERATOR(bool, !=)
WB_BALLOT_OPERATOR(bool, <)
WB_BALLOT_OPERATOR(bool, >)
WB_BALLOT_OPERATOR(bool, <=)
WB_BALLOT_OPERATOR(bool, >=)
#undef WB_BALLOT_ARITHMETIC
#undef WB_BALLOT_OPERATOR

// The mask parameter of a `_sync` function.
struct mask_argument {
  lane_mask bits;

  template <class T, enable_if_t<sizeof(T) == 8> = 0>
  WB_INLINE constexpr mask_argument(T mask) : bits(mask) {}
  template <class T, enable_if_t<sizeof(T) < 8, long> = 0>
  WB_NARROW_MASK __device__ mask_argument(T);
};

#else

using ballot_result = lane_mask;

struct mask_argument {
  lane_mask bits;

  template <class T>
  WB_INLINE constexpr mask_argument(T mask) : bits(lane_mask(mask)) {}
};

#endif

}  // namespace detail
}  // namespace wb
