// Atomic updates of N consecutive floats, aligned as for wb::store, in as few requests as the
// target allows. Each element's update is atomic; the vector's as a whole is not.
#pragma once

namespace atomic_vectors {

template <class To, class From>
__device__ To same_bits(const From &from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void *>(&to), &from, sizeof to);
  return to;
}

// The widest types that atomicAdd takes on every target.
__device__ float addend_of(float *);
__device__ __half2 addend_of(wb::f16 *);
__device__ __nv_bfloat162 addend_of(wb::bf16 *);

template <class T, int N>
__device__ void add(T *to, const wb::vec<T, N> &values) {
  if constexpr (N == 1) {
    atomicAdd(to, values[0]);
  } else {
    using Addend = decltype(addend_of(to));
    constexpr int count = sizeof values / sizeof(Addend);
    const auto addends = same_bits<wb::vec<Addend, count>>(values);
    for (int k = 0; k < count; k++) atomicAdd(reinterpret_cast<Addend *>(to) + k, addends[k]);
  }
}

// From sm_90 on, one request adds 16 bytes.
#if defined(WB_NVIDIA) && __CUDA_ARCH__ >= 900
#define ADD_16_BYTES(T, instruction)                                                         \
  __device__ inline void add(T *to, const wb::vec<T, 16 / sizeof(T)> &values) {              \
    const auto words = same_bits<uint4>(values);                                             \
    asm volatile(instruction " [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(to)), \
                 "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)                      \
                 : "memory");                                                                \
  }
ADD_16_BYTES(float, "red.global.add.v4.f32")
ADD_16_BYTES(wb::f16, "red.global.add.noftz.v4.f16x2")
ADD_16_BYTES(wb::bf16, "red.global.add.noftz.v4.bf16x2")
#undef ADD_16_BYTES
#endif

// A lone 16-bit addition is several times slower than a pair's. So if the other half of its word
// is within [begin, end), that gets -0, which changes no number.
template <class T>
__device__ void add_within(T *to, T value, const T *begin, const T *end) {
  const bool is_second = uintptr_t(to) % 4;
  if (is_second ? to == begin : to + 1 == end) return add(to, wb::vec<T, 1>{{value}});
  const T zero = T(-0.0f);
  add(to - is_second, wb::vec<T, 2>{{is_second ? zero : value, is_second ? value : zero}});
}

// Replaces a word of elements by combine(element, its value). Writes only if that changes it.
template <class Word, class T, int N, class Combine>
__device__ void update_word(Word *word, const wb::vec<T, N> &values, Combine combine) {
  Word seen = *const_cast<volatile Word *>(word), expected;
  do {
    expected = seen;
    auto elements = same_bits<wb::vec<T, N>>(expected);
    for (int k = 0; k < N; k++) elements[k] = combine(elements[k], values[k]);
    if (const Word desired = same_bits<Word>(elements); desired != expected)
      seen = atomicCAS(word, expected, desired);
  } while (seen != expected);
}

// The maximum or minimum. Unlike atomicMax and atomicMin, it propagates NaN.
template <class T, int N>
__device__ void keep_extreme(T *to, const wb::vec<T, N> &values, bool largest) {
  const auto extreme = [largest](T old, T value) {
    const float a = old, b = value;
    return isnan(b) || (largest ? b > a : b < a) ? value : old;
  };
  if constexpr (sizeof values == 2) {
    update_word(reinterpret_cast<uint16_t *>(to), values, extreme);
  } else if constexpr (sizeof values == 4) {
    update_word(reinterpret_cast<uint32_t *>(to), values, extreme);
  } else {
    const auto halves = same_bits<wb::vec<wb::vec<T, N / 2>, 2>>(values);
    for (int k = 0; k < 2; k++)
      update_word(reinterpret_cast<uint64_t *>(to) + k, halves[k], extreme);
  }
}

}  // namespace atomic_vectors
