// Kernels that reduce each row to a few statistics, then map its elements with them. They are
// bound by memory, so the aim is to read a row once, 16 bytes at a time, and keep it on the chip.
//
// An operation is a struct of the statistics, which starts as those of no elements:
//   inputs          how many tensors it reads
//   reduced         how many of those, from the first, the statistics depend on
//   add(columns)    takes in N columns, as a float[reduced][N]
//   combine(group)  turns each thread's statistics into the whole group's
//   mapping()       a function from one element of each input to the output's
#pragma once

#include "wide.cuh"

namespace rowwise {

// 16 bytes of a tensor. Held as words, because compilers give each 16-bit value a whole register.
using Words = wb::vec<uint32_t, 4>;

template <class Values>
__device__ Words as_words(const Values &values) {
  Words words;
  memcpy(&words, &values, sizeof words);
  return words;
}

template <class T, int Inputs>
struct Tensors {
  static_assert(Inputs == 1 || Inputs == 2);
  const T *in[Inputs];
  T *out;
  // Vectors follow the output's alignment. If an input's differs, inputs are read by the element.
  bool aligned_alike = (uintptr_t(in[0]) - uintptr_t(out)) % 16 == 0 &&
                       (uintptr_t(in[Inputs - 1]) - uintptr_t(out)) % 16 == 0;

  __device__ Tensors from(int64_t offset) const {
    Tensors moved = *this;
    for (auto &input : moved.in) input += offset;
    moved.out += offset;
    return moved;
  }
};

// The threads that share a row, numbered by threadIdx.x: part or all of a warp, or a block.
template <int Size>
struct Lanes {
  static constexpr int size = Size;
  static constexpr bool takes_long_rows = false;
  static __device__ float sum(float value) { return wb::warp_sum(value, Size); }
  static __device__ float max(float value) { return wb::warp_max(value, Size); }
};

template <int Size>
struct Block {
  static constexpr int size = Size;
  static constexpr bool takes_long_rows = true;
  static __device__ float sum(float value) { return wb::block_sum(value); }
  static __device__ float max(float value) { return wb::block_max(value); }
};

// One thread's share of a row. The row is cut into aligned vectors, and those into tiles of
// PerThread for each thread. From read() to write(), the first tile stays in registers and the
// last `cached` vectors in dynamic shared memory; any others are read again.
//
// An element is read and written by the same thread, so the output may be one of the inputs.
template <class Op, class T, class Group, int PerThread>
class Row {
  static constexpr int inputs = Op::inputs, reduced = Op::reduced;
  static constexpr int width = 16 / sizeof(T), tile = Group::size * PerThread;
  using Vector = Words[inputs];

 public:
  __device__ Row(Tensors<T, inputs> tensors, int length, int cached = 0)
      : tensors(tensors), cached(cached), first_cached(max(tile, length / width - cached)) {
    head = min(length, int((0 - uintptr_t(tensors.out)) % 16 / sizeof(T)));
    vectors = unsigned(length - head) / width;
    loose = length - vectors * width;
  }

  __device__ __forceinline__ Op read() {
    Op op;
    // Backwards, to end with a full tile in registers.
    for (int start = last_tile(); start >= 0; start -= tile) {
      load_tile(start, [&](int n, int) { return n < reduced || start == 0; });
      each_vector(start, [&](Vector &vector, int i) {
        for (int n = 0; n < inputs; n++)
          if (is_cached(n, i)) slot(n, i) = vector[n];
        op.add(columns_of<reduced>(vector).of);
      });
    }
    each_loose([&](int column) { op.add(columns_at<reduced>(column).of); });
    op.combine(Group());
    return op;
  }

  // Pass false if the statistics come from an earlier launch, so that nothing is on the chip.
  __device__ __forceinline__ void write(const Op &op, bool after_read = true) {
    const auto map = op.mapping();
    for (int start = 0; start <= last_tile(); start += tile) {
      if (start > 0 || !after_read)
        load_tile(start, [&](int n, int i) { return !is_cached(n, i); });
      each_vector(start, [&](Vector &vector, int i) {
        for (int n = 0; n < inputs; n++)
          if (is_cached(n, i)) vector[n] = slot(n, i);
        store(i, apply(map, columns_of(vector)));
      });
    }
    each_loose([&](int column) { tensors.out[column] = apply(map, columns_at(column))[0]; });
  }

 private:
  // N columns of the first Count inputs.
  template <int Count, int N>
  struct Columns {
    float of[Count][N];
  };

  __device__ int last_tile() const {
    return Group::takes_long_rows ? max(vectors - 1, 0) / tile * tile : 0;
  }

  template <class Visit>
  __device__ __forceinline__ void each_vector(int start, Visit visit) {
#pragma unroll
    for (int k = 0; k < PerThread; k++)
      if (const int i = start + k * Group::size + threadIdx.x; i < vectors) visit(held[k], i);
  }

  // The columns before the first vector and after the last.
  template <class Visit>
  __device__ __forceinline__ void each_loose(Visit visit) const {
#pragma unroll 1
    for (int i = threadIdx.x; i < loose; i += Group::size)
      visit(i < head ? i : i + vectors * width);
  }

  // Loading a whole tile before using any of it keeps many requests in flight.
  template <class Wanted>
  __device__ __forceinline__ void load_tile(int start, Wanted wanted) {
    const auto load_with = [&](auto load) {
      each_vector(start, [&](Vector &vector, int i) {
        for (int n = 0; n < inputs; n++)
          if (wanted(n, i)) vector[n] = load(tensors.in[n] + head, i);
      });
    };
    if (tensors.aligned_alike)
      load_with([](const T *from, int i) {
        return wb::load<4>(reinterpret_cast<const uint32_t *>(from) + 4 * i);
      });
    else
      load_with([](const T *from, int i) {
        wb::vec<T, width> values;
        for (int k = 0; k < width; k++) values[k] = from[i * width + k];
        return as_words(values);
      });
  }

  __device__ void store(int i, const wb::vec<T, width> &values) const {
    wb::store(tensors.out + head + int64_t(i) * width, values);
  }

  __device__ bool is_cached(int input, int i) const {
    return Group::takes_long_rows && input < reduced && i >= first_cached;
  }

  // A slot belongs to the same thread in every row, so the cache needs no barrier.
  __device__ Words &slot(int input, int i) const {
    extern __shared__ Words cache[];
    return cache[input * cached + i - first_cached];
  }

  template <int Count = inputs>
  __device__ Columns<Count, width> columns_of(const Vector &vector) const {
    Columns<Count, width> columns;
    for (int n = 0; n < Count; n++)
      for (int k = 0; k < width; k++) columns.of[n][k] = wide::unpack(vector[n], k, tensors.out);
    return columns;
  }

  template <int Count = inputs>
  __device__ Columns<Count, 1> columns_at(int column) const {
    Columns<Count, 1> columns;
    for (int n = 0; n < Count; n++) columns.of[n][0] = tensors.in[n][column];
    return columns;
  }

  template <class Map, int N>
  static __device__ wb::vec<T, N> apply(Map map, const Columns<inputs, N> &columns) {
    wb::vec<T, N> result;
    for (int k = 0; k < N; k++) {
      if constexpr (inputs == 1)
        result[k] = T(map(columns.of[0][k]));
      else
        result[k] = T(map(columns.of[0][k], columns.of[1][k]));
    }
    return result;
  }

  Tensors<T, inputs> tensors;
  int cached, first_cached, head, vectors, loose;
  Vector held[PerThread];
};

}  // namespace rowwise
