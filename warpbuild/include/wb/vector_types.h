// float4 and its relatives, with CUDA's sizes and alignments.
#pragma once

#include <wb/base.h>

#ifndef WB_VENDOR_HEADERS

#define WB_VECTOR_TYPES(name, T)                                                \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  WB_INLINE name##1 make_##name##1(T x) { return {x}; }                         \
  WB_INLINE name##2 make_##name##2(T x, T y) { return {x, y}; }                 \
  WB_INLINE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }         \
  WB_INLINE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

WB_VECTOR_TYPES(char, signed char)
WB_VECTOR_TYPES(uchar, unsigned char)
WB_VECTOR_TYPES(short, short)
WB_VECTOR_TYPES(ushort, unsigned short)
WB_VECTOR_TYPES(int, int)
WB_VECTOR_TYPES(uint, unsigned)
WB_VECTOR_TYPES(long, long)
WB_VECTOR_TYPES(ulong, unsigned long)
WB_VECTOR_TYPES(longlong, long long)
WB_VECTOR_TYPES(ulonglong, unsigned long long)
WB_VECTOR_TYPES(float, float)
WB_VECTOR_TYPES(double, double)
#undef WB_VECTOR_TYPES

struct dim3 {
  unsigned x, y, z;

  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

#endif
