// See backend.h. Built on clang's builtins alone, so that no ROCm header or library is needed.
#pragma once

#if (WB_HARDWARE_WARP_SIZE == 64) != defined(__GFX9__)
// From gfx10 on, ds_bpermute does not cross the halves of a 64-lane wave.
#error "gfx9 processors run 64 lanes, and later ones 32"
#endif

namespace wb::detail {

WB_INLINE unsigned hardware_lane() {
  const unsigned low = __builtin_amdgcn_mbcnt_lo(~0u, 0);
  return WB_HARDWARE_WARP_SIZE == 64 ? __builtin_amdgcn_mbcnt_hi(~0u, low) : low;
}

WB_INLINE unsigned lane() { return hardware_lane() % warp_size; }

WB_INLINE unsigned first_hardware_lane() {
  return warp_size == WB_HARDWARE_WARP_SIZE ? 0 : hardware_lane() - lane();
}

// A wave runs in lockstep, so no mask is needed to wait for its lanes.
template <shuffle_mode Mode>
WB_INLINE uint32_t shuffle_word(lane_mask, uint32_t word, unsigned operand, int width, call_site) {
  const unsigned source = first_hardware_lane() + source_lane<Mode>(lane(), operand, width);
  return __builtin_amdgcn_ds_bpermute(source * 4, word);
}

WB_INLINE lane_mask vote(lane_mask mask, bool predicate, call_site) {
#if WB_HARDWARE_WARP_SIZE == 64
  return lane_mask(__builtin_amdgcn_ballot_w64(predicate) >> first_hardware_lane()) & mask;
#else
  return __builtin_amdgcn_ballot_w32(predicate) & mask;
#endif
}

WB_INLINE lane_mask active_lanes(call_site site) { return vote(full_mask, true, site); }

WB_INLINE void sync_lanes(lane_mask, call_site) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// A release fence implies these waits, but clang 22 drops those that it thinks idle: in a loop,
// before it has seen the previous iteration's stores, and after a cache write-back.
template <bool BeyondBlock>
WB_INLINE void wait_for_accesses() {
#if defined(__GFX9__)
  // A block's waves share one vector cache, which keeps their global accesses in order.
  if constexpr (BeyondBlock)
    asm volatile("s_waitcnt vmcnt(0) lgkmcnt(0)");
  else
    asm volatile("s_waitcnt lgkmcnt(0)");
#elif defined(__GFX10__) || defined(__GFX11__)
  asm volatile("s_waitcnt vmcnt(0) lgkmcnt(0)\n s_waitcnt_vscnt null, 0");
#else
  asm volatile("s_wait_loadcnt_dscnt 0\n s_wait_storecnt 0");
#endif
}

WB_INLINE void sync_block(call_site) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  wait_for_accesses<false>();
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

WB_INLINE void expect(bool, const char *, call_site) {}

// The rest is what NVIDIA's compiler has built in.

WB_INLINE unsigned thread_index(int axis) {
  return axis == 0   ? __builtin_amdgcn_workitem_id_x()
         : axis == 1 ? __builtin_amdgcn_workitem_id_y()
                     : __builtin_amdgcn_workitem_id_z();
}

WB_INLINE unsigned block_index(int axis) {
  return axis == 0   ? __builtin_amdgcn_workgroup_id_x()
         : axis == 1 ? __builtin_amdgcn_workgroup_id_y()
                     : __builtin_amdgcn_workgroup_id_z();
}

WB_INLINE unsigned block_size(int axis) {
  return axis == 0   ? __builtin_amdgcn_workgroup_size_x()
         : axis == 1 ? __builtin_amdgcn_workgroup_size_y()
                     : __builtin_amdgcn_workgroup_size_z();
}

// From code object version 5 on, the hidden arguments start with the three block counts.
WB_INLINE unsigned grid_size(int axis) {
  using constant_word = const __attribute__((address_space(4))) uint32_t;
  return ((constant_word *)__builtin_amdgcn_implicitarg_ptr())[axis];
}

#define WB_FENCE(name, scope, beyond_block)          \
  WB_INLINE void name() {                            \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope); \
    wait_for_accesses<beyond_block>();               \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope); \
  }
WB_FENCE(fence_block, "workgroup", false)
WB_FENCE(fence_device, "agent", true)
WB_FENCE(fence_system, "", true)
#undef WB_FENCE

WB_INLINE void pause() { __builtin_amdgcn_s_sleep(1); }
WB_INLINE void after_atomic() {}
[[noreturn]] WB_INLINE void trap(const char *, call_site) { __builtin_trap(); }

}  // namespace wb::detail
