// What NVIDIA's compiler has built in, for the other targets: thread indices, casts and integer
// intrinsics.
#pragma once

#include <wb/backend.h>
#include <wb/math.h>
#include <wb/vector_types.h>

#ifndef WB_VENDOR_HEADERS

namespace wb::detail {

// Properties, unlike proxies, are plain `unsigned` to `auto`, overloads and templates.
#define WB_COORDINATES(read)                               \
  struct read##_coordinates {                              \
    static WB_INLINE unsigned get_x() { return read(0); }  \
    static WB_INLINE unsigned get_y() { return read(1); }  \
    static WB_INLINE unsigned get_z() { return read(2); }  \
    __declspec(property(get = get_x)) unsigned x;          \
    __declspec(property(get = get_y)) unsigned y;          \
    __declspec(property(get = get_z)) unsigned z;          \
    WB_INLINE operator uint3() const { return {x, y, z}; } \
    WB_INLINE operator dim3() const { return {x, y, z}; }  \
  };
WB_COORDINATES(thread_index)
WB_COORDINATES(block_index)
WB_COORDINATES(block_size)
WB_COORDINATES(grid_size)
#undef WB_COORDINATES

}  // namespace wb::detail

static constexpr wb::detail::thread_index_coordinates threadIdx{};
static constexpr wb::detail::block_index_coordinates blockIdx{};
static constexpr wb::detail::block_size_coordinates blockDim{};
static constexpr wb::detail::grid_size_coordinates gridDim{};

// The simulator always checks: its compiler defines NDEBUG whenever it optimises.
#if defined(NDEBUG) && !defined(WB_SIM)
#define assert(...) void(0)
#else
#define assert(...) \
  ((__VA_ARGS__)    \
       ? void(0)    \
       : ::wb::detail::trap("assert(" #__VA_ARGS__ ") failed", ::wb::detail::call_site()))
#endif

template <class T>
WB_INLINE T __ldg(const T *address) {
  return *address;
}

WB_INLINE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
WB_INLINE unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
WB_INLINE float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
WB_INLINE float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
WB_INLINE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
WB_INLINE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
WB_INLINE float __int2float_rn(int x) { return float(x); }
WB_INLINE float __uint2float_rn(unsigned x) { return float(x); }

// These saturate, and turn NaN into 0.
WB_INLINE int __float2int_rz(float x) {
  return x != x ? 0 : x >= 0x1p31f ? __INT_MAX__ : int(fmaxf(x, -0x1p31f));
}
WB_INLINE int __float2int_rn(float x) { return __float2int_rz(rintf(x)); }
WB_INLINE int __float2int_rd(float x) { return __float2int_rz(floorf(x)); }
WB_INLINE int __float2int_ru(float x) { return __float2int_rz(ceilf(x)); }

WB_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
WB_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
WB_INLINE int __ffs(int x) { return __builtin_ffs(x); }
WB_INLINE int __ffsll(long long x) { return __builtin_ffsll(x); }
WB_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
WB_INLINE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
WB_INLINE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
WB_INLINE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
WB_INLINE int __mulhi(int a, int b) { return int(int64_t(a) * b >> 32); }
WB_INLINE unsigned __umulhi(unsigned a, unsigned b) { return unsigned(uint64_t(a) * b >> 32); }
WB_INLINE long long __mul64hi(long long a, long long b) { return int64_t(__int128(a) * b >> 64); }

WB_INLINE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return uint64_t(__uint128_t(a) * b >> 64);
}

WB_INLINE unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const uint64_t bytes = uint64_t(high) << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++)
    result |= unsigned(bytes >> (selectors >> 4 * i & 7) * 8 & 0xff) << 8 * i;
  return result;
}

#if WB_WARP_SIZE == 64
#define WB_REFUSE_64_BITS(name, fix)                                                              \
  template <class T, wb::detail::enable_if_t<                                                     \
                         wb::detail::is_one_of<T, wb::lane_mask, wb::detail::ballot_result>> = 0> \
  __attribute__((unavailable("this target has 64 lanes, and " #name " sees only 32 bits of "      \
                             "a mask: use " fix ", or set 'logical_warp: 32'")))                  \
  __device__ int name(T);
WB_REFUSE_64_BITS(__popc, "wb::popcount")
WB_REFUSE_64_BITS(__ffs, "wb::lowest_lane")
WB_REFUSE_64_BITS(__clz, "wb::highest_lane")
WB_REFUSE_64_BITS(__brev, "__brevll")
#undef WB_REFUSE_64_BITS
#endif

#endif
