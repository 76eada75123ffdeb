// min, max and abs.
#pragma once

#ifndef WB_VENDOR_HEADERS
#define WB_MINMAX(Type, smaller, larger)                                         \
  static __device__ __forceinline__ Type min(Type a, Type b) { return smaller; } \
  static __device__ __forceinline__ Type max(Type a, Type b) { return larger; }
WB_MINMAX(int, b < a ? b : a, a < b ? b : a)
WB_MINMAX(unsigned, b < a ? b : a, a < b ? b : a)
WB_MINMAX(long, b < a ? b : a, a < b ? b : a)
WB_MINMAX(unsigned long, b < a ? b : a, a < b ? b : a)
WB_MINMAX(long long, b < a ? b : a, a < b ? b : a)
WB_MINMAX(unsigned long long, b < a ? b : a, a < b ? b : a)
WB_MINMAX(float, __builtin_fminf(a, b), __builtin_fmaxf(a, b))
WB_MINMAX(double, __builtin_fmin(a, b), __builtin_fmax(a, b))
#undef WB_MINMAX

static __device__ __forceinline__ int abs(int x) { return x < 0 ? 0u - x : x; }
static __device__ __forceinline__ long abs(long x) { return x < 0 ? 0ul - x : x; }
static __device__ __forceinline__ long long abs(long long x) { return x < 0 ? 0ull - x : x; }
static __device__ __forceinline__ float abs(float x) { return __builtin_fabsf(x); }
static __device__ __forceinline__ double abs(double x) { return __builtin_fabs(x); }
static __device__ __forceinline__ long labs(long x) { return abs(x); }
static __device__ __forceinline__ long long llabs(long long x) { return abs(x); }
#endif

namespace wb::detail::math {

template <class T> struct Number {};
#define WB_NUMBER(Type) \
  template <> struct Number<Type> { using type = Type; };
WB_NUMBER(int)
WB_NUMBER(unsigned)
WB_NUMBER(long)
WB_NUMBER(unsigned long)
WB_NUMBER(long long)
WB_NUMBER(unsigned long long)
WB_NUMBER(float)
WB_NUMBER(double)
#undef WB_NUMBER

// Has a type only for two different numbers, so that a kernel's own min<T>(T, T) is still chosen.
template <class A, class B, class = A, class = B> struct Mixed {};
template <class A, class B>
struct Mixed<A, B, typename Number<A>::type, typename Number<B>::type> {
  using type = decltype(A() + B());
};
template <class A> struct Mixed<A, A, typename Number<A>::type, typename Number<A>::type> {};

}  // namespace wb::detail::math

// Dimensions are int64_t, and CUDA's own overloads find min(cols, 256) ambiguous.
template <class A, class B, class Common = typename wb::detail::math::Mixed<A, B>::type>
static __device__ __forceinline__ Common min(A a, B b) {
  return min(Common(a), Common(b));
}
template <class A, class B, class Common = typename wb::detail::math::Mixed<A, B>::type>
static __device__ __forceinline__ Common max(A a, B b) {
  return max(Common(a), Common(b));
}
