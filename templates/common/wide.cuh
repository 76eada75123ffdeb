// Consecutive elements of a tensor, moved in wide accesses and computed on as floats.
#pragma once

namespace wide {

// How many elements the widest access moves.
template <class T>
constexpr int full_width = 16 / sizeof(T);

template <int N>
using Floats = wb::vec<float, N>;

// The address of vector `i` of a row. From `row + i * N`, NVIDIA's compiler would work out the
// row's own address again for each vector.
template <int N, class T>
__device__ T *nth(T *row, unsigned i) {
  struct Run {
    T elements[N];
  };
  return (T *)((Run *)row + i);
}

// Memory for a value. __shared__ refuses a type with a constructor.
template <class Value>
struct alignas(Value) Room {
  unsigned char bytes[sizeof(Value)];
};

// Element k of some words, of the type that the last argument points to.
template <int N>
__device__ float unpack(const wb::vec<uint32_t, N> &words, int k, const float *) {
  return __uint_as_float(words[k]);
}

template <int N>
__device__ float unpack(const wb::vec<uint32_t, N> &words, int k, const wb::f16 *) {
  return __ushort_as_half(words[k / 2] >> k % 2 * 16);
}

template <int N>
__device__ float unpack(const wb::vec<uint32_t, N> &words, int k, const wb::bf16 *) {
  return __uint_as_float(k % 2 ? words[k / 2] & 0xffff0000 : words[k / 2] << 16);
}

template <int N>
__device__ float unpack(const wb::vec<uint32_t, N> &words, int k, const bool *) {
  return words[k / 4] & 0xffu << k % 4 * 8 ? 1 : 0;
}

// N elements as they were loaded. Held as words, because compilers give each 16-bit value a whole
// register. Here and below, an address must be aligned as wb::load<N> needs.
template <class T, int N>
struct Packed {
  static constexpr int word_count = N * sizeof(T) / 4;
  wb::vec<uint32_t, word_count> words;

  static __device__ Packed load(const T *from) {
    return {wb::load<word_count>(reinterpret_cast<const uint32_t *>(from))};
  }
  static __device__ Packed load_unaligned(const T *from) {
    wb::vec<T, N> values;
    for (int k = 0; k < N; k++) values[k] = from[k];
    Packed packed;
    memcpy(&packed, &values, sizeof packed);
    return packed;
  }
  __device__ float operator[](int k) const { return unpack(words, k, static_cast<T *>(nullptr)); }
  __device__ Floats<N> floats() const {
    Floats<N> values;
    for (int k = 0; k < N; k++) values[k] = (*this)[k];
    return values;
  }
};

template <class T>
struct Packed<T, 1> {
  T value;

  static __device__ Packed load(const T *from) { return {*from}; }
  __device__ float operator[](int) const { return value; }
  __device__ Floats<1> floats() const { return {{float(value)}}; }
};

template <int N, class T>
__device__ Floats<N> load(const T *from) {
  return Packed<T, N>::load(from).floats();
}

template <class T, int N>
__device__ void store(T *to, const Floats<N> &values) {
  wb::vec<T, N> rounded;
  for (int k = 0; k < N; k++) rounded[k] = T(values[k]);
  wb::store(to, rounded);
}

// Data that is read `once` is the first to leave the cache. It then displaces less of what earlier
// kernels wrote, which a kernel that only reads would otherwise wait to have written back.
enum class Read { again, once };

template <int N, class T>
__device__ __forceinline__ Packed<T, N> load_packed(const T *from, Read read) {
  if constexpr (N * sizeof(T) == 16)
    if (read == Read::once) {
      const uint4 words = __ldcs(reinterpret_cast<const uint4 *>(from));
      return {{{words.x, words.y, words.z, words.w}}};
    }
  if constexpr (N * sizeof(T) == 8)
    if (read == Read::once) {
      const uint2 words = __ldcs(reinterpret_cast<const uint2 *>(from));
      return {{{words.x, words.y}}};
    }
  return Packed<T, N>::load(from);
}

// Has the cache fetch the rows that a later block will take in place of this one's `row`, so that
// memory stays busy while blocks compute. `length` is how much of the last of them is wanted.
template <class T>
__device__ void prefetch_rows(const T *matrix, int64_t row, int64_t ahead, int64_t rows,
                              int64_t cols, int64_t length) {
  if (ahead > 0 && threadIdx.x == 0 && threadIdx.y == 0 && row + ahead + blockDim.y <= rows)
    wb::prefetch(matrix + (row + ahead) * cols, ((blockDim.y - 1) * cols + length) * sizeof(T));
}

}  // namespace wide
