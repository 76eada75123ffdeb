// Floating-point functions under their CUDA and HIP names. See docs/math.md.
#pragma once

#include <wb/math/constants.h>

#ifndef WB_NVIDIA
#define WB_MATH static __device__ __forceinline__
WB_MATH float sqrtf(float x) { return __builtin_sqrtf(x); }
WB_MATH float rsqrtf(float x) { return 1 / __builtin_sqrtf(x); }
WB_MATH float fabsf(float x) { return __builtin_fabsf(x); }
WB_MATH float fmaxf(float x, float y) { return __builtin_fmaxf(x, y); }
WB_MATH float fminf(float x, float y) { return __builtin_fminf(x, y); }
WB_MATH float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
WB_MATH bool isnan(double x) { return __builtin_isnan(x); }
WB_MATH bool isinf(double x) { return __builtin_isinf(x); }
WB_MATH float expf(float x) { return __builtin_expf(x); }
WB_MATH float exp2f(float x) { return __builtin_exp2f(x); }
WB_MATH float logf(float x) { return __builtin_logf(x); }
WB_MATH float log2f(float x) { return __builtin_log2f(x); }
WB_MATH float __expf(float x) { return expf(x); }
WB_MATH float __logf(float x) { return logf(x); }
WB_MATH float __fdividef(float x, float y) { return x / y; }
#undef WB_MATH
#endif
