// The primitives that differ by target. Each back end defines, in wb::detail:
//
//   lane()                                            this thread's lane
//   shuffle_word<Mode>(mask, word, operand, width)    with the meaning of CUDA's __shfl_*_sync
//   vote(mask, predicate), active_lanes(), sync_lanes(mask), sync_block()
//   expect(condition, why)                            checked by the simulator only
//
// Lanes and masks are those of the logical warp, which may be half of the hardware's.
#pragma once

#include <wb/lane_mask.h>

namespace wb::detail {

enum class shuffle_mode { index, up, down, butterfly };

#ifndef WB_NVIDIA
template <shuffle_mode Mode>
WB_INLINE unsigned source_lane(unsigned self, unsigned operand, unsigned width) {
  const unsigned position = self & (width - 1);
  if constexpr (Mode == shuffle_mode::index) return self - position + (operand & (width - 1));
  if constexpr (Mode == shuffle_mode::up) return operand <= position ? self - operand : self;
  if constexpr (Mode == shuffle_mode::down)
    return operand < width - position ? self + operand : self;
  return (self ^ operand) < self - position + width ? self ^ operand : self;
}
#endif

}  // namespace wb::detail

#if defined(WB_NVIDIA)
#include <wb/backend_nvidia.h>
#elif defined(WB_AMD)
#include <wb/backend_amd.h>
#else
#include <wb/backend_sim.h>
#endif
