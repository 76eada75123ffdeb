// NVIDIA's hints and shortcuts, for the targets that lack them.
#pragma once

#include <wb/atomic.h>
#include <wb/math.h>

#ifndef WB_NVIDIA

namespace wb::detail {

// Code also uses the hints that bypass the first cache to see what other blocks have written.
template <class T>
WB_INLINE T load_afresh(const T *address) {
#ifdef WB_AMD
  using Word = typename atomic_word<alignof(T) < 8 ? alignof(T) : 8>::type;
  Word words[sizeof(T) / sizeof(Word)];
  for (size_t i = 0; i < sizeof words / sizeof(Word); i++)
    words[i] = __scoped_atomic_load_n(reinterpret_cast<const Word *>(address) + i, __ATOMIC_RELAXED,
                                      __MEMORY_SCOPE_DEVICE);
  return bit_cast<T>(words);
#else
  return *address;
#endif
}

}  // namespace wb::detail

#define WB_LOAD(name, value)           \
  template <class T>                   \
  WB_INLINE T name(const T *address) { \
    return value;                      \
  }
WB_LOAD(__ldca, *address)
WB_LOAD(__ldcs, *address)
WB_LOAD(__ldlu, *address)
WB_LOAD(__ldcg, wb::detail::load_afresh(address))
WB_LOAD(__ldcv, wb::detail::load_afresh(address))
#undef WB_LOAD

#define WB_STORE(name)                                           \
  template <class T>                                             \
  WB_INLINE void name(T *address, wb::detail::same_t<T> value) { \
    *address = value;                                            \
  }
WB_STORE(__stcg)
WB_STORE(__stcs)
WB_STORE(__stwb)
WB_STORE(__stwt)
#undef WB_STORE

#endif

namespace wb {

// Asks for global memory that will soon be read. Only NVIDIA has an instruction for it.
WB_INLINE void prefetch([[maybe_unused]] const void *address) {
#ifdef WB_NVIDIA
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// The same for a whole range, for which one thread is enough. It does nothing before sm_90.
WB_INLINE void prefetch([[maybe_unused]] const void *start, [[maybe_unused]] unsigned bytes) {
#if defined(WB_NVIDIA) && __CUDA_ARCH__ >= 900
  const unsigned skipped = (0 - uintptr_t(start)) % 16;  // the instruction takes whole vectors
  if (bytes < skipped + 16) return;
  // By the mark, vendors/nvidia/carrier.py leaves it out for older processors.
  asm volatile(
      "/* wb_hint */ cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(uintptr_t(start) + skipped),
      "r"((bytes - skipped) & ~15u));
#endif
}

// exp2f as one instruction, which gives 0 for results under 2^-126.
WB_INLINE float fast_exp2(float x) {
#if defined(WB_NVIDIA)
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
#elif defined(WB_AMD)
  return __builtin_amdgcn_exp2f(x);
#else
  return detail::math::exp2_instruction(x);
#endif
}

// __expf, less the instructions that NVIDIA spends on results under 2^-126.
WB_INLINE float fast_exp(float x) { return fast_exp2(x * 1.44269504f); }

// 1 / x as one instruction, which takes an x or a result under 2^-126 for 0.
WB_INLINE float fast_reciprocal(float x) {
#if defined(WB_NVIDIA)
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
#elif defined(WB_AMD)
  return __builtin_amdgcn_rcpf(x);
#else
  const auto flushed = [](float value) { return fabsf(value) < 0x1p-126f ? 0 * value : value; };
  return flushed(1 / flushed(x));
#endif
}

}  // namespace wb

// A body starts only once the launch before it has ended, so these have nothing to do.
template <int = 0>
WB_INLINE void cudaGridDependencySynchronize() {}
template <int = 0>
WB_INLINE void cudaTriggerProgrammaticLaunchCompletion() {}
