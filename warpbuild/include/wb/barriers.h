// Barriers and fences under CUDA's names, which NVIDIA's compiler has built in.
#pragma once

#include <wb/atomic.h>
#include <wb/backend.h>

#ifndef WB_NVIDIA

#ifdef WB_ROCM_HIP
// HIP's own lack the waits that backend_amd.h explains.
#define __syncthreads wb_syncthreads
#define __syncthreads_count wb_syncthreads_count
#define __syncthreads_or wb_syncthreads_or
#define __syncthreads_and wb_syncthreads_and
#define __threadfence_block wb_threadfence_block
#define __threadfence wb_threadfence
#define __threadfence_system wb_threadfence_system
#endif

WB_INLINE void __syncthreads(WB_CALL_SITE) { wb::detail::sync_block(site); }

WB_INLINE int __syncthreads_count(int predicate, WB_CALL_SITE) {
  __shared__ int count;
  count = 0;  // by every thread, since any one of them may have exited
  __syncthreads(site);
  if (predicate) atomicAdd(&count, 1);
  __syncthreads(site);
  const int result = count;
  __syncthreads(site);
  return result;
}

WB_INLINE int __syncthreads_or(int predicate, WB_CALL_SITE) {
  return __syncthreads_count(predicate, site) != 0;
}

WB_INLINE int __syncthreads_and(int predicate, WB_CALL_SITE) {
  return __syncthreads_count(!predicate, site) == 0;
}

WB_INLINE void __threadfence_block() { wb::detail::fence_block(); }
WB_INLINE void __threadfence() { wb::detail::fence_device(); }
WB_INLINE void __threadfence_system() { wb::detail::fence_system(); }
WB_INLINE void __nanosleep(unsigned) { wb::detail::pause(); }
[[noreturn]] WB_INLINE void __trap(WB_CALL_SITE) { wb::detail::trap("__trap() was called", site); }

#endif
