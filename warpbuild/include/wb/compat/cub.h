// What all of CUB's and hipCUB's headers have in common. NVIDIA's compilers get the real CUB.
#pragma once

#include <wb/device.h>

#if defined(WB_NVIDIA) && defined(WB_VENDOR_HEADERS)
#include <cub/thread/thread_operators.cuh>
#include <cub/util_type.cuh>
namespace hipcub = cub;
#define WB_CUB cub
#else
// Both are aliases, since code for HIP often says `namespace cub = hipcub`.
namespace wb::compat_cub {}
namespace cub = wb::compat_cub;
namespace hipcub = wb::compat_cub;
#define WB_CUB wb::compat_cub
#define WB_OWN_CUB
#endif

namespace WB_CUB {

// CUB 3 dropped these three, which most existing code uses.
#if defined(WB_OWN_CUB) || CUB_VERSION >= 300000
#define WB_OPERATOR(Name, result)                          \
  struct Name {                                            \
    template <class T>                                     \
    WB_INLINE T operator()(const T &a, const T &b) const { \
      return result;                                       \
    }                                                      \
  };
WB_OPERATOR(Sum, a + b)
WB_OPERATOR(Max, a < b ? b : a)
WB_OPERATOR(Min, b < a ? b : a)
#undef WB_OPERATOR
#endif

#ifdef WB_OWN_CUB
struct NullType {};

template <class K, class V>
struct KeyValuePair {
  using Key = K;
  using Value = V;
  K key;
  V value;

  KeyValuePair() = default;
  WB_INLINE KeyValuePair(K key, V value) : key(key), value(value) {}
};

// Of two equal values, the one with the lower key.
struct ArgMax {
  template <class Pair>
  WB_INLINE Pair operator()(const Pair &a, const Pair &b) const {
    return b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a;
  }
};

struct ArgMin {
  template <class Pair>
  WB_INLINE Pair operator()(const Pair &a, const Pair &b) const {
    return b.value < a.value || (a.value == b.value && b.key < a.key) ? b : a;
  }
};

// Shared memory takes no type that has a constructor.
template <class T>
struct alignas(T) Uninitialized {
  unsigned char bytes[sizeof(T)];

  WB_INLINE T &Alias() { return *reinterpret_cast<T *>(bytes); }
};

namespace detail {

// The threads that work together: a block, or `Size` lanes of a warp.
template <int Size>
struct block_threads {
  static constexpr int size = Size;
  static WB_INLINE int rank() { return wb::detail::linear_thread_id(); }
  static WB_INLINE void sync() { __syncthreads(); }
};

template <int Size>
struct warp_threads {
  static_assert(Size <= wb::warp_size && (Size & (Size - 1)) == 0,
                "here, CUB's warp must be a power of two of at most warp_size lanes");
  static constexpr int size = Size;
  static WB_INLINE int rank() { return wb::lane_id() % Size; }
  static WB_INLINE void sync() { wb::sync_warp(Size); }
};

// For a class that needs none of the memory that it is given.
struct stateless {
  struct TempStorage {};

  stateless() = default;
  WB_INLINE stateless(TempStorage &) {}
};

// The place in a tile of a thread's item.
template <class Threads, int Items>
WB_INLINE int place(bool is_striped, int item) {
  return is_striped ? item * Threads::size + Threads::rank() : Threads::rank() * Items + item;
}

}  // namespace detail
#endif

}  // namespace WB_CUB

#undef WB_CUB
