// The common functions of cuda_fp16.h and cuda_bf16.h, for AMD and the simulator.
#pragma once

#include <wb/half_types.h>
#include <wb/math.h>

// `name` is the type as it is spelled inside function names.
#define WB_CONVERSIONS(name, T, Pair)                                                     \
  WB_INLINE T __float2##name(float x) { return x; }                                       \
  WB_INLINE T __float2##name##_rn(float x) { return x; }                                  \
  WB_INLINE T __double2##name(double x) { return x; }                                     \
  WB_INLINE T __int2##name##_rn(int x) { return x; }                                      \
  WB_INLINE float __##name##2float(T x) { return x; }                                     \
  WB_INLINE unsigned short __##name##_as_ushort(T x) { return x.bits; }                   \
  WB_INLINE short __##name##_as_short(T x) { return short(x.bits); }                      \
  WB_INLINE T __ushort_as_##name(unsigned short x) { return wb::detail::bit_cast<T>(x); } \
  WB_INLINE T __short_as_##name(short x) { return wb::detail::bit_cast<T>(x); }           \
  WB_INLINE Pair make_##name##2(T x, T y) { return {x, y}; }                              \
  WB_INLINE Pair __halves2##name##2(T x, T y) { return {x, y}; }                          \
  WB_INLINE Pair __##name##2##name##2(T x) { return {x, x}; }                             \
  WB_INLINE Pair __float2##name##2_rn(float x) { return {x, x}; }                         \
  WB_INLINE Pair __floats2##name##2_rn(float x, float y) { return {x, y}; }               \
  WB_INLINE Pair __float22##name##2_rn(float2 v) { return {v.x, v.y}; }                   \
  WB_INLINE float2 __##name##22float2(Pair v) { return {v.x, v.y}; }                      \
  WB_INLINE T __low2##name(Pair v) { return v.x; }                                        \
  WB_INLINE T __high2##name(Pair v) { return v.y; }                                       \
  WB_INLINE float __low2float(Pair v) { return v.x; }                                     \
  WB_INLINE float __high2float(Pair v) { return v.y; }
WB_CONVERSIONS(half, __half, __half2)
WB_CONVERSIONS(bfloat16, __nv_bfloat16, __nv_bfloat162)
#undef WB_CONVERSIONS

WB_INLINE __half __hfma(__half a, __half b, __half c) {
#ifdef WB_AMD
  using format = wb::detail::f16_format;
  return __half_raw{format::encode(
      __builtin_fmaf16(format::decode(a.bits), format::decode(b.bits), format::decode(c.bits)))};
#else
  return double(a) * double(b) + double(c);
#endif
}

WB_INLINE __nv_bfloat16 __hfma(__nv_bfloat16 a, __nv_bfloat16 b, __nv_bfloat16 c) {
  return fmaf(float(a), float(b), float(c));
}

// Each defines a function of T, and its namesake on pairs.
#define WB_UNARY(T, Pair, name, pair_name, result) \
  WB_INLINE T name(T a) { return result; }         \
  WB_INLINE Pair pair_name(Pair a) { return {name(a.x), name(a.y)}; }
#define WB_BINARY(T, Pair, name, pair_name, result) \
  WB_INLINE T name(T a, T b) { return result; }     \
  WB_INLINE Pair pair_name(Pair a, Pair b) { return {name(a.x, b.x), name(a.y, b.y)}; }

// An infix operator on T has clang weigh every built-in one, which would slow each unit by 15 ms.
#define WB_FUNCTIONS(T, Pair)                                                           \
  WB_BINARY(T, Pair, __hadd, __hadd2, operator+(a, b))                                  \
  WB_BINARY(T, Pair, __hsub, __hsub2, operator-(a, b))                                  \
  WB_BINARY(T, Pair, __hmul, __hmul2, operator*(a, b))                                  \
  WB_BINARY(T, Pair, __hdiv, __h2div, operator/(a, b))                                  \
  WB_BINARY(T, Pair, __hmax, __hmax2, fmaxf(float(a), float(b)))                        \
  WB_BINARY(T, Pair, __hmin, __hmin2, fminf(float(a), float(b)))                        \
  WB_UNARY(T, Pair, __hneg, __hneg2, operator-(a))                                      \
  WB_UNARY(T, Pair, __habs, __habs2, fabsf(float(a)))                                   \
  WB_UNARY(T, Pair, hsqrt, h2sqrt, sqrtf(float(a)))                                     \
  WB_UNARY(T, Pair, hrsqrt, h2rsqrt, rsqrtf(float(a)))                                  \
  WB_UNARY(T, Pair, hrcp, h2rcp, 1 / float(a))                                          \
  WB_UNARY(T, Pair, hexp, h2exp, expf(float(a)))                                        \
  WB_UNARY(T, Pair, hexp2, h2exp2, exp2f(float(a)))                                     \
  WB_UNARY(T, Pair, hlog, h2log, logf(float(a)))                                        \
  WB_UNARY(T, Pair, hlog2, h2log2, log2f(float(a)))                                     \
  WB_INLINE Pair __hfma2(Pair a, Pair b, Pair c) {                                      \
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};                              \
  }                                                                                     \
  WB_INLINE bool __heq(T a, T b) { return float(a) == float(b); }                       \
  WB_INLINE bool __hne(T a, T b) { return float(a) < float(b) || float(a) > float(b); } \
  WB_INLINE bool __hlt(T a, T b) { return float(a) < float(b); }                        \
  WB_INLINE bool __hle(T a, T b) { return float(a) <= float(b); }                       \
  WB_INLINE bool __hgt(T a, T b) { return float(a) > float(b); }                        \
  WB_INLINE bool __hge(T a, T b) { return float(a) >= float(b); }                       \
  WB_INLINE bool __hisnan(T a) { return float(a) != float(a); }                         \
  WB_INLINE int __hisinf(T a) { return __builtin_isinf_sign(float(a)); }
WB_FUNCTIONS(__half, __half2)
WB_FUNCTIONS(__nv_bfloat16, __nv_bfloat162)
#undef WB_FUNCTIONS
#undef WB_BINARY
#undef WB_UNARY
