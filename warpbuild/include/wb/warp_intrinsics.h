// CUDA's and HIP's spellings of the warp operations, with one meaning on every target.
#pragma once

#include <wb/atomic.h>
#include <wb/warp.h>

#ifdef WB_VENDOR_HEADERS
// The vendors declare these themselves: with masks of one size, for a few types, or to refuse them.
#define __syncwarp wb_syncwarp
#define __ballot wb_ballot
#define __ballot_sync wb_ballot_sync
#define __any wb_any
#define __any_sync wb_any_sync
#define __all wb_all
#define __all_sync wb_all_sync
#define __shfl_sync wb_shfl_sync
#define __shfl_up_sync wb_shfl_up_sync
#define __shfl_down_sync wb_shfl_down_sync
#define __shfl_xor_sync wb_shfl_xor_sync
#endif

#ifdef WB_ROCM_HIP
#define __activemask wb_activemask
#define __lane_id wb_lane_id
#define __shfl wb_shfl
#define __shfl_up wb_shfl_up
#define __shfl_down wb_shfl_down
#define __shfl_xor wb_shfl_xor
#endif

#ifndef WB_NVIDIA
WB_INLINE wb::detail::ballot_result __activemask(WB_CALL_SITE) {
  return wb::detail::active_lanes(site);
}
#endif

// ROCm's libraries also read a field of this name, which a macro would hide.
#if !defined(WB_ROCM_HIP) || WB_WARP_SIZE != WB_HARDWARE_WARP_SIZE
#ifdef WB_VENDOR_HEADERS
#define warpSize wb_warpSize
#endif
constexpr int warpSize = wb::warp_size;
#endif

WB_INLINE unsigned __lane_id() { return wb::lane_id(); }

WB_INLINE void __syncwarp(wb::detail::mask_argument mask = wb::full_mask, WB_CALL_SITE) {
  wb::detail::sync_lanes(mask.bits, site);
}

WB_INLINE wb::detail::ballot_result __ballot_sync(wb::detail::mask_argument mask, int predicate,
                                                  WB_CALL_SITE) {
  return wb::detail::vote(mask.bits, predicate, site);
}

WB_INLINE int __any_sync(wb::detail::mask_argument mask, int predicate, WB_CALL_SITE) {
  return wb::detail::vote(mask.bits, predicate, site) != 0;
}

WB_INLINE int __all_sync(wb::detail::mask_argument mask, int predicate, WB_CALL_SITE) {
  return wb::detail::vote(mask.bits, !predicate, site) == 0;
}

WB_INLINE wb::detail::ballot_result __ballot(int predicate, WB_CALL_SITE) {
  return wb::ballot(predicate, site);
}

WB_INLINE int __any(int predicate, WB_CALL_SITE) { return wb::any(predicate, wb::warp_size, site); }
WB_INLINE int __all(int predicate, WB_CALL_SITE) { return wb::all(predicate, wb::warp_size, site); }

// Each type is deduced, so that an overload of the user's makes no other call ambiguous.
#define WB_SHUFFLES(name, mode)                                                               \
  template <class Mask, class T, class Operand,                                               \
            wb::detail::enable_if_t<wb::detail::is_whole_mask<Mask>> = 0>                     \
  WB_INLINE T __##name##_sync(Mask mask, T value, Operand operand, int width = wb::warp_size, \
                              WB_CALL_SITE) {                                                 \
    return wb::detail::shuffle<wb::detail::shuffle_mode::mode>(wb::lane_mask(mask), value,    \
                                                               operand, width, site);         \
  }                                                                                           \
  template <class Mask, class T,                                                              \
            wb::detail::enable_if_t<!wb::detail::is_whole_mask<Mask>, long> = 0>              \
  WB_NARROW_MASK __device__ T __##name##_sync(Mask, T, int, int = 0);                         \
  template <class T, class Operand>                                                           \
  WB_INLINE T __##name(T value, Operand operand, int width = wb::warp_size, WB_CALL_SITE) {   \
    return wb::name(value, operand, width, site);                                             \
  }
WB_SHUFFLES(shfl, index)
WB_SHUFFLES(shfl_up, up)
WB_SHUFFLES(shfl_down, down)
WB_SHUFFLES(shfl_xor, butterfly)
#undef WB_SHUFFLES

namespace wb::detail {

// Calls visit(lane, its value) for each lane of any mask.
template <class T, class Visit>
WB_INLINE void for_each_lane(lane_mask mask, T value, Visit visit, call_site site) {
  for (lane_mask rest = vote(mask, true, site); rest; rest &= rest - 1) {
    const int lane = lowest_lane(rest);
    visit(lane, shuffle<shuffle_mode::index>(mask, value, lane, warp_size, site));
  }
}

}  // namespace wb::detail

#ifdef WB_ROCM_HIP
#define __match_any_sync wb_match_any_sync
#define __match_all_sync wb_match_all_sync
#endif

#ifndef WB_NVIDIA
// Values match if their bits do.
template <class T>
WB_INLINE wb::detail::ballot_result __match_any_sync(wb::detail::mask_argument mask, T value,
                                                     WB_CALL_SITE) {
  const auto bits = wb::detail::bit_cast<wb::detail::word_of<T>>(value);
  wb::lane_mask same = 0;
  const auto visit = [&](int lane, auto other) { same |= wb::lane_mask(other == bits) << lane; };
  wb::detail::for_each_lane(mask.bits, bits, visit, site);
  return same;
}

template <class T>
WB_INLINE wb::detail::ballot_result __match_all_sync(wb::detail::mask_argument mask, T value,
                                                     int *all_match, WB_CALL_SITE) {
  const wb::lane_mask same = __match_any_sync(mask, value, site);
  *all_match = same == wb::detail::vote(mask.bits, true, site);
  return *all_match ? mask.bits : 0;
}
#endif

#if !defined(WB_NVIDIA) || __CUDA_ARCH__ < 800
#define WB_REDUCTION(name, result)                                                         \
  template <class T, wb::detail::enable_if_t<wb::detail::is_one_of<T, int, unsigned>> = 0> \
  WB_INLINE T __reduce_##name##_sync(wb::detail::mask_argument mask, T a, WB_CALL_SITE) {  \
    const int self = wb::lane_id();                                                        \
    const auto visit = [&](int lane, T b) { a = lane == self ? a : T(result); };           \
    wb::detail::for_each_lane(mask.bits, a, visit, site);                                  \
    return a;                                                                              \
  }
WB_REDUCTION(add, unsigned(a) + unsigned(b))
WB_REDUCTION(min, min(a, b))
WB_REDUCTION(max, max(a, b))
WB_REDUCTION(and, a &b)
WB_REDUCTION(or, a | b)
WB_REDUCTION(xor, a ^ b)
#undef WB_REDUCTION
#endif
