// CUDA's intrinsics: quick approximations, and arithmetic that is never fused.
#pragma once

#include <wb/math/exponential.h>
#include <wb/math/trigonometric.h>

namespace wb::detail::math {

#ifdef WB_AMD
WB_MATH float exp2_instruction(float x) { return __builtin_amdgcn_exp2f(x); }
WB_MATH float reciprocal_instruction(float x) { return __builtin_amdgcn_rcpf(x); }
WB_MATH float sin_instruction(float turns) { return __builtin_amdgcn_sinf(turns); }
WB_MATH float cos_instruction(float turns) { return __builtin_amdgcn_cosf(turns); }
#else
// The first two instructions have no denormals, and a kernel should find that out here.
WB_MATH float flush(float x) { return fabs(x) < FLT_MIN ? copysign(0.0f, x) : x; }
WB_MATH float exp2_instruction(float x) { return flush(exp2(x)); }
WB_MATH float reciprocal_instruction(float x) { return flush(1 / flush(x)); }
WB_MATH float sin_instruction(float turns) { return sinpi(2 * turns); }
WB_MATH float cos_instruction(float turns) { return cospi(2 * turns); }
#endif

// Whole turns are dropped because gfx9 accepts no more than 256.
WB_MATH float to_turns(float radians) {
  float turns = radians * float(M_1_PI / 2);
  return turns - rint(turns);
}

}  // namespace wb::detail::math

WB_MATH float __expf(float x) { return wb::detail::math::exp2_instruction(x * float(M_LOG2E)); }
WB_MATH float __exp10f(float x) {
  return wb::detail::math::exp2_instruction(x * float(M_LN10 / M_LN2));
}
WB_MATH float __log2f(float x) { return log2f(x); }
WB_MATH float __logf(float x) { return log2f(x) * float(M_LN2); }
WB_MATH float __log10f(float x) { return log2f(x) * float(M_LN2 / M_LN10); }
WB_MATH float __powf(float x, float y) { return wb::detail::math::exp2_instruction(y * log2f(x)); }

WB_MATH float __fdividef(float x, float y) {
  return x * wb::detail::math::reciprocal_instruction(y);
}
WB_MATH float fdividef(float x, float y) { return x / y; }

WB_MATH float __sinf(float x) {
  return wb::detail::math::sin_instruction(wb::detail::math::to_turns(x));
}
WB_MATH float __cosf(float x) {
  return wb::detail::math::cos_instruction(wb::detail::math::to_turns(x));
}
WB_MATH void __sincosf(float x, float* sine, float* cosine) {
  *sine = __sinf(x);
  *cosine = __cosf(x);
}
WB_MATH float __tanf(float x) { return __fdividef(__sinf(x), __cosf(x)); }
WB_MATH float __tanhf(float x) { return 1 - __fdividef(2, __expf(2 * x) + 1); }

WB_MATH float __saturatef(float x) { return x > 0 ? fminf(x, 1) : 0; }

WB_MATH float __fadd_rn(float x, float y) { return x + y; }
WB_MATH float __fsub_rn(float x, float y) { return x - y; }
WB_MATH float __fmul_rn(float x, float y) { return x * y; }
WB_MATH float __fdiv_rn(float x, float y) { return x / y; }
WB_MATH float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
WB_MATH float __frcp_rn(float x) { return 1 / x; }
WB_MATH float __fsqrt_rn(float x) { return sqrtf(x); }
WB_MATH float __frsqrt_rn(float x) { return float(rsqrt(double(x))); }

WB_MATH double __dadd_rn(double x, double y) { return x + y; }
WB_MATH double __dsub_rn(double x, double y) { return x - y; }
WB_MATH double __dmul_rn(double x, double y) { return x * y; }
WB_MATH double __ddiv_rn(double x, double y) { return x / y; }
WB_MATH double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
WB_MATH double __drcp_rn(double x) { return 1 / x; }
WB_MATH double __dsqrt_rn(double x) { return sqrt(x); }
