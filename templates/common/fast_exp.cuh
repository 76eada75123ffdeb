#pragma once

// __expf, less the instructions that NVIDIA spends on results under 2^-126.
__device__ inline float fast_exp(float x) {
#ifdef WB_NVIDIA
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.44269504f));
  return x;
#else
  return __expf(x);
#endif
}
