// The threads that share a row, numbered by threadIdx.x. A block's groups are numbered by
// threadIdx.y, which is their index().
#pragma once

namespace rowwise {

// A group's reductions give the result to every thread, and all must call them.
template <class Group>
struct Reductions {
  static __device__ float sum(float value) { return Group::reduce(value, wb::plus()); }
  static __device__ float max(float value) { return Group::reduce(value, wb::maximum()); }
};

// Part or all of a warp. Its row must fit in one tile.
template <int Size>
struct Lanes : Reductions<Lanes<Size>> {
  static constexpr bool takes_long_rows = false;
  static __device__ int size() { return Size; }
  static __device__ int index() { return threadIdx.y; }

  template <class Value, class Op>
  static __device__ Value reduce(Value value, Op op) {
    return wb::warp_reduce(value, op, Size);
  }
};

template <int Size>
struct Block : Reductions<Block<Size>> {
  static constexpr bool takes_long_rows = true;
  static __device__ int size() { return Size; }
  static __device__ int index() { return 0; }

  template <class Value, class Op>
  static __device__ Value reduce(Value value, Op op) {
    return wb::block_reduce(value, op);
  }
};

// Sized by the launch, so that one variant serves rows of any length. blockDim.x is a power of two
// up to the warp size, or else the whole block.
struct Launched : Reductions<Launched> {
  static constexpr bool takes_long_rows = true;
  static __device__ int size() { return blockDim.x; }
  static __device__ int index() { return threadIdx.y; }

  template <class Value, class Op>
  static __device__ Value reduce(Value value, Op op) {
    // A width known only at run time makes each shuffle work out who takes part.
    if (size() < wb::warp_size) return wb::warp_reduce(value, op, size());
    if (size() == wb::warp_size) return wb::warp_reduce(value, op);
    return wb::block_reduce(value, op);
  }
};

// The same, for rows that fit in one tile.
struct LaunchedToFit : Launched {
  static constexpr bool takes_long_rows = false;
};

// Calls visit(row) for this group's rows. Cap the grid: AMD launches fewer than 2^32 threads along
// an axis.
template <class Visit>
__device__ __forceinline__ void each_row(int64_t rows, Visit visit) {
  const int64_t stride = int64_t(gridDim.x) * blockDim.y;
  for (int64_t row = int64_t(blockIdx.x) * blockDim.y + threadIdx.y; row < rows; row += stride)
    visit(row);
}

}  // namespace rowwise
