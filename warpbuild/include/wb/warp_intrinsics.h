// CUDA's and HIP's spellings of the warp operations, with one meaning on every target.
#pragma once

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

#define WB_SHUFFLES(name, mode)                                                                  \
  template <class T>                                                                             \
  WB_INLINE T __##name##_sync(wb::detail::mask_argument mask, T value, int operand,              \
                              int width = wb::warp_size, WB_CALL_SITE) {                              \
    return wb::detail::shuffle<wb::detail::shuffle_mode::mode>(mask.bits, value, operand, width, \
                                                               site);                            \
  }                                                                                              \
  template <class T>                                                                             \
  WB_INLINE T __##name(T value, int operand, int width = wb::warp_size, WB_CALL_SITE) {               \
    return wb::name(value, operand, width, site);                                                \
  }
WB_SHUFFLES(shfl, index)
WB_SHUFFLES(shfl_up, up)
WB_SHUFFLES(shfl_down, down)
WB_SHUFFLES(shfl_xor, butterfly)
#undef WB_SHUFFLES
