// See backend.h.
#pragma once

#include <wb/sim_abi.h>

namespace wb::detail {

WB_INLINE unsigned lane() { return wb_sim_self()->lane % warp_size; }
WB_INLINE unsigned first_hardware_lane() { return wb_sim_self()->lane - lane(); }
WB_INLINE uint64_t hardware_mask(lane_mask mask) { return uint64_t(mask) << first_hardware_lane(); }

[[noreturn]] WB_INLINE void trap(const char *why, call_site site) {
  wb_sim_trap(wb_sim_self(), why, {site.file, site.line});
}

WB_INLINE void expect(bool condition, const char *why, call_site site) {
  if (!condition) trap(why, site);
}

template <shuffle_mode Mode>
WB_INLINE uint32_t shuffle_word(lane_mask mask, uint32_t word, unsigned operand, int width,
                                call_site site) {
  const unsigned source = first_hardware_lane() + source_lane<Mode>(lane(), operand, width);
  return wb_sim_shuffle(wb_sim_self(), hardware_mask(mask), word, source, {site.file, site.line});
}

WB_INLINE lane_mask vote(lane_mask mask, bool predicate, call_site site) {
  const uint64_t votes =
      wb_sim_ballot(wb_sim_self(), hardware_mask(mask), predicate, {site.file, site.line});
  return lane_mask(votes >> first_hardware_lane());
}

WB_INLINE lane_mask active_lanes(call_site site) {
  const uint64_t active = wb_sim_active_lanes(wb_sim_self(), {site.file, site.line});
  return lane_mask(active >> first_hardware_lane());
}

WB_INLINE void sync_lanes(lane_mask mask, call_site site) {
  wb_sim_sync_warp(wb_sim_self(), hardware_mask(mask), {site.file, site.line});
}

WB_INLINE void sync_block(call_site site) {
  wb_sim_sync_block(wb_sim_self(), {site.file, site.line});
}

// The rest is what NVIDIA's compiler has built in.

WB_INLINE unsigned thread_index(int axis) { return wb_sim_self()->index[axis]; }
WB_INLINE unsigned block_index(int axis) { return wb_sim_self()->geometry->block_index[axis]; }
WB_INLINE unsigned block_size(int axis) { return wb_sim_self()->geometry->block_size[axis]; }
WB_INLINE unsigned grid_size(int axis) { return wb_sim_self()->geometry->grid_size[axis]; }

// Whatever a spin loop is made of lets the other lanes run.
WB_INLINE void pause() { wb_sim_yield(wb_sim_self()); }
WB_INLINE void after_atomic() { pause(); }
WB_INLINE void fence_block() { pause(); }
WB_INLINE void fence_device() { pause(); }
WB_INLINE void fence_system() { pause(); }

}  // namespace wb::detail

#define printf wb_sim_printf
