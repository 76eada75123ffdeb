// From sm_90 on, the runtime starts a step before the one before it has quite ended. Its blocks
// then wait here, before the body, so that only the cost of the launch is overlapped. No step asks
// for the next one early: that one's blocks would crowd onto the first multiprocessors to be free.
#pragma once

#include <wb/base.h>

namespace wb::detail {

// Always true, but no compiler can tell. A load through a restrict pointer may move above the wait,
// since it is taken for constant, and cannot move above a branch.
WB_INLINE bool wait_for_earlier_steps() {
#if defined(WB_NVIDIA) && __CUDA_ARCH__ >= 900
  unsigned bytes;
  asm volatile("griddepcontrol.wait; mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes)::"memory");
  return bytes != ~0u;
#else
  return true;
#endif
}

}  // namespace wb::detail
