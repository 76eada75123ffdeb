// Kernels that reduce each row to a few statistics, then map its elements with them. They are
// bound by memory, so the aim is to read a row once, 16 bytes at a time, and keep it on the chip.
//
// An operation is a struct of the statistics, which starts as those of no elements:
//   inputs          how many tensors it reads
//   add(slice)      takes in a few columns
//   combine(group)  turns each thread's statistics into the whole group's
//   mapping()       a function from one element of each input to the output's
#pragma once

namespace rowwise {

// N consecutive columns of each input. They stay packed, as floats would take twice the registers.
template <class T, int N, int Inputs>
struct Slice {
  static constexpr int columns = N;
  wb::vec<T, N> of[Inputs];

  __device__ float operator()(int input, int k) const { return float(of[input][k]); }
};

template <class T, int Inputs>
struct Tensors {
  const T *in[Inputs];
  T *out;

  __device__ Tensors from(int64_t offset) const {
    Tensors moved = *this;
    for (auto &input : moved.in) input += offset;
    moved.out += offset;
    return moved;
  }

  template <int N>
  __device__ Slice<T, N, Inputs> load(int column) const {
    Slice<T, N, Inputs> slice;
    for (int i = 0; i < Inputs; i++) slice.of[i] = wb::load<N>(in[i] + column);
    return slice;
  }

  template <class Map, int N>
  __device__ void store(int column, Map map, const Slice<T, N, Inputs> &slice) const {
    wb::vec<T, N> result;
#pragma unroll
    for (int k = 0; k < N; k++) {
      if constexpr (Inputs == 1)
        result[k] = T(map(slice(0, k)));
      else
        result[k] = T(map(slice(0, k), slice(1, k)));
    }
    wb::store(out + column, result);
  }
};

// The threads that share a row: part or all of a warp, or a block.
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
  static constexpr int width = 16 / sizeof(T), tile = Group::size * PerThread;
  using Vector = Slice<T, width, Op::inputs>;

 public:
  __device__ Row(Tensors<T, Op::inputs> tensors, int length, int cached = 0)
      : tensors(tensors), cached(cached), first_cached(max(tile, length / width - cached)) {
    head = min(length, columns_to_boundary(tensors.out));
    // Tensors that are aligned differently have no vectors in common.
    for (const T *input : tensors.in)
      if (columns_to_boundary(input) != columns_to_boundary(tensors.out)) head = length;
    vectors = unsigned(length - head) / width;
    loose = length - vectors * width;
  }

  __device__ __forceinline__ Op read() {
    Op op;
    // Backwards, to end with a full tile in registers.
    for (int start = last_tile(); start >= 0; start -= tile) {
      // Loading a whole tile before using any of it keeps many requests in flight.
      each_vector(start, [&](Vector &vector, int i) { vector = load(i); });
      each_vector(start, [&](Vector &vector, int i) {
        op.add(vector);
        if (is_cached(i))
          for (int k = 0; k < Op::inputs; k++) slot(k, i) = vector.of[k];
      });
    }
    each_loose([&](int column) { op.add(tensors.template load<1>(column)); });
    op.combine(Group());
    return op;
  }

  __device__ __forceinline__ void write(const Op &op, bool after_read = true) {
    const auto map = op.mapping();
    for (int start = 0; start <= last_tile(); start += tile) {
      if (start > 0 || !after_read)
        each_vector(start, [&](Vector &vector, int i) {
          if (is_cached(i))
            for (int k = 0; k < Op::inputs; k++) vector.of[k] = slot(k, i);
          else
            vector = load(i);
        });
      each_vector(start, [&](Vector &vector, int i) { tensors.store(head + i * width, map, vector); });
    }
    each_loose([&](int column) { tensors.store(column, map, tensors.template load<1>(column)); });
  }

 private:
  static __device__ int columns_to_boundary(const T *address) {
    return (0 - reinterpret_cast<uintptr_t>(address)) % 16 / sizeof(T);
  }

  __device__ int last_tile() const {
    return Group::takes_long_rows ? max(vectors - 1, 0) / tile * tile : 0;
  }

  __device__ Vector load(int i) const { return tensors.template load<width>(head + i * width); }
  __device__ bool is_cached(int i) const { return Group::takes_long_rows && i >= first_cached; }

  // A slot belongs to the same thread in every row, so the cache needs no barrier.
  __device__ wb::vec<T, width> &slot(int input, int i) const {
    extern __shared__ uint4 cache[];
    return reinterpret_cast<wb::vec<T, width> *>(cache)[input * cached + i - first_cached];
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
    for (int i = threadIdx.x; i < loose; i += Group::size) visit(i < head ? i : i + vectors * width);
  }

  Tensors<T, Op::inputs> tensors;
  int cached, first_cached, head, vectors, loose;
  Vector held[PerThread];
};

}  // namespace rowwise
