// What AMD does in a few instructions, and so what the simulator may take from libm.
#pragma once

#define WB_BUILTIN_UNARY(name)                                      \
  WB_MATH float name##f(float x) { return __builtin_##name##f(x); } \
  WB_MATH float name(float x) { return __builtin_##name##f(x); }    \
  WB_MATH double name(double x) { return __builtin_##name(x); }
WB_BUILTIN_UNARY(fabs)
WB_BUILTIN_UNARY(sqrt)
WB_BUILTIN_UNARY(floor)
WB_BUILTIN_UNARY(ceil)
WB_BUILTIN_UNARY(trunc)
WB_BUILTIN_UNARY(round)
WB_BUILTIN_UNARY(rint)
WB_BUILTIN_UNARY(nearbyint)
#undef WB_BUILTIN_UNARY

#define WB_BUILTIN_BINARY(name, Float, Double)                                  \
  WB_MATH float name##f(float x, Float y) { return __builtin_##name##f(x, y); } \
  WB_MATH float name(float x, Float y) { return __builtin_##name##f(x, y); }    \
  WB_MATH double name(double x, Double y) { return __builtin_##name(x, y); }
WB_BUILTIN_BINARY(fmin, float, double)
WB_BUILTIN_BINARY(fmax, float, double)
WB_BUILTIN_BINARY(copysign, float, double)
WB_BUILTIN_BINARY(ldexp, int, int)
#undef WB_BUILTIN_BINARY

#define WB_BUILTIN_TEST(name)                                \
  WB_MATH bool name(float x) { return __builtin_##name(x); } \
  WB_MATH bool name(double x) { return __builtin_##name(x); }
WB_BUILTIN_TEST(isnan)
WB_BUILTIN_TEST(isinf)
WB_BUILTIN_TEST(isfinite)
WB_BUILTIN_TEST(signbit)
#undef WB_BUILTIN_TEST

#define WB_TO_INTEGER(Integer, name, rounded)             \
  WB_MATH Integer name##f(float x) { return rounded(x); } \
  WB_MATH Integer name(float x) { return rounded(x); }    \
  WB_MATH Integer name(double x) { return rounded(x); }
WB_TO_INTEGER(long, lrint, rint)
WB_TO_INTEGER(long, lround, round)
WB_TO_INTEGER(long long, llrint, rint)
WB_TO_INTEGER(long long, llround, round)
#undef WB_TO_INTEGER

WB_MATH float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
WB_MATH float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
WB_MATH double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }

WB_MATH float scalbnf(float x, int exponent) { return ldexp(x, exponent); }
WB_MATH float scalbn(float x, int exponent) { return ldexp(x, exponent); }
WB_MATH double scalbn(double x, int exponent) { return ldexp(x, exponent); }

// The builtins leave the exponent of infinity and NaN unspecified; CUDA gives 0.
WB_MATH float frexpf(float x, int* exponent) {
  float mantissa = __builtin_frexpf(x, exponent);
  if (!isfinite(x)) *exponent = 0;
  return mantissa;
}
WB_MATH float frexp(float x, int* exponent) { return frexpf(x, exponent); }
WB_MATH double frexp(double x, int* exponent) {
  double mantissa = __builtin_frexp(x, exponent);
  if (!isfinite(x)) *exponent = 0;
  return mantissa;
}

WB_MATH float rsqrtf(float x) {
#ifdef WB_AMD
  // The instruction takes a denormal for zero.
  bool tiny = fabs(x) < FLT_MIN;
  return __builtin_amdgcn_rsqf(tiny ? x * 0x1p24f : x) * (tiny ? 0x1p12f : 1.0f);
#else
  return 1 / sqrt(x);
#endif
}
WB_MATH float rsqrt(float x) { return rsqrtf(x); }
WB_MATH double rsqrt(double x) { return 1 / sqrt(x); }
