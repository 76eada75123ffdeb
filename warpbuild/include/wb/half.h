// f16 and bf16. They are the vendor's types if it has headers here, or have the same interface.
#pragma once

#include <wb/base.h>

#ifdef WB_NVIDIA
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#elif defined(WB_ROCM_HIP)
using __nv_bfloat16 = __hip_bfloat16;
using __nv_bfloat162 = __hip_bfloat162;
using nv_bfloat16 = __hip_bfloat16;
using nv_bfloat162 = __hip_bfloat162;
#else
#include <wb/half_functions.h>
#include <wb/half_types.h>
#endif

#if defined(WB_NVIDIA) && __CUDA_ARCH__ < 800
// NVIDIA emulates the rest of bf16 on these processors, but not this.
WB_INLINE __nv_bfloat16 __hfma(__nv_bfloat16 a, __nv_bfloat16 b, __nv_bfloat16 c) {
  return fmaf(float(a), float(b), float(c));
}

WB_INLINE __nv_bfloat162 __hfma2(__nv_bfloat162 a, __nv_bfloat162 b, __nv_bfloat162 c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}
#endif

#ifndef WB_ROCM_HIP
using __hip_bfloat16 = __nv_bfloat16;
using __hip_bfloat162 = __nv_bfloat162;
using hip_bfloat16 = __nv_bfloat16;
#endif

namespace wb {

using f16 = __half;
using bf16 = __nv_bfloat16;

}  // namespace wb
