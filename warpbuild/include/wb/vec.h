// Several consecutive elements, moved with the widest accesses that their size allows.
#pragma once

#include <wb/backend.h>
#include <wb/vector_types.h>

namespace wb {
namespace detail {

// The largest power of two, up to 16, that divides `bytes`.
constexpr WB_INLINE size_t access_bytes(size_t bytes) {
  return bytes % 16 ? bytes & (0 - bytes) : 16;
}

#ifdef WB_NVIDIA
template <size_t Bytes>
struct access;
template <>
struct access<1> {
  using type = uint8_t;
};
template <>
struct access<2> {
  using type = uint16_t;
};
template <>
struct access<4> {
  using type = uint32_t;
};
template <>
struct access<8> {
  using type = uint2;
};
template <>
struct access<16> {
  using type = uint4;
};
#else
template <size_t Bytes>
struct access {
  typedef uint8_t type __attribute__((vector_size(Bytes), may_alias));
};
#endif

#ifdef WB_NVIDIA
template <class Word>
WB_INLINE void store_word(Word *address, Word word) {
  *address = word;
}

// NVRTC 13.0 splits a plain store when it cannot see that a sum of offsets is aligned.
WB_INLINE void store_word(uint2 *address, uint2 word) {
  if (!__isGlobal(address)) return store_word<uint2>(address, word);
  asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(__cvta_generic_to_global(address)),
               "r"(word.x), "r"(word.y)
               : "memory");
}

WB_INLINE void store_word(uint4 *address, uint4 word) {
  if (!__isGlobal(address)) return store_word<uint4>(address, word);
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(address)),
               "r"(word.x), "r"(word.y), "r"(word.z), "r"(word.w)
               : "memory");
}
#endif

template <class Vec>
WB_INLINE void expect_aligned(const void *address, call_site site) {
  expect(reinterpret_cast<uintptr_t>(address) % alignof(Vec) == 0, "misaligned vector access",
         site);
}

}  // namespace detail

template <class T, int N>
struct alignas(detail::access_bytes(sizeof(T) * N)) vec {
  T values[N];

  WB_INLINE constexpr T &operator[](int i) { return values[i]; }
  WB_INLINE constexpr const T &operator[](int i) const { return values[i]; }
};

// `address` must be aligned to alignof(vec<T, N>), here and in store.
template <int N, class T>
WB_INLINE vec<T, N> load(const T *address, WB_CALL_SITE) {
  detail::expect_aligned<vec<T, N>>(address, site);
  using word = typename detail::access<alignof(vec<T, N>)>::type;
  constexpr int word_count = sizeof(vec<T, N>) / sizeof(word);
  word words[word_count];
#pragma unroll
  for (int i = 0; i < word_count; i++) words[i] = reinterpret_cast<const word *>(address)[i];
  return detail::bit_cast<vec<T, N>>(words);
}

template <class T, int N>
WB_INLINE void store(T *address, const vec<T, N> &values, WB_CALL_SITE) {
  detail::expect_aligned<vec<T, N>>(address, site);
  using word = typename detail::access<alignof(vec<T, N>)>::type;
  constexpr int word_count = sizeof values / sizeof(word);
  word words[word_count];
  memcpy(words, &values, sizeof words);
#pragma unroll
  for (int i = 0; i < word_count; i++) {
#ifdef WB_NVIDIA
    detail::store_word(reinterpret_cast<word *>(address) + i, words[i]);
#else
    reinterpret_cast<word *>(address)[i] = words[i];
#endif
  }
}

}  // namespace wb
