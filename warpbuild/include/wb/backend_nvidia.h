// See backend.h.
#pragma once

namespace wb::detail {

WB_INLINE unsigned lane() {
  unsigned id;
  asm("mov.u32 %0, %%laneid;" : "=r"(id));
  __builtin_assume(id < 32);
  return id;
}

template <shuffle_mode Mode>
WB_INLINE uint32_t shuffle_word(lane_mask mask, uint32_t word, unsigned operand, int width,
                                call_site) {
  if constexpr (Mode == shuffle_mode::index)
    return __shfl_sync(mask, word, operand, width);
  else if constexpr (Mode == shuffle_mode::up)
    return __shfl_up_sync(mask, word, operand, width);
  else if constexpr (Mode == shuffle_mode::down)
    return __shfl_down_sync(mask, word, operand, width);
  else
    return __shfl_xor_sync(mask, word, operand, width);
}

WB_INLINE lane_mask vote(lane_mask mask, bool predicate, call_site) {
  // The hardware may also report lanes of other groups that run the same instruction.
  return __ballot_sync(mask, predicate) & mask;
}

WB_INLINE lane_mask active_lanes(call_site) { return __activemask(); }
WB_INLINE void sync_lanes(lane_mask mask, call_site) { __syncwarp(mask); }
WB_INLINE void sync_block(call_site) { __syncthreads(); }
WB_INLINE void expect(bool, const char *, call_site) {}

}  // namespace wb::detail
