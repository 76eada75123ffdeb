// The threads that share a row, numbered by threadIdx.x. A block's groups are numbered by
// threadIdx.y, which is their index().
#pragma once

#include "wide.cuh"

namespace rowwise {

// Gives every lane the total of two or more warps' results, which are in shared memory.
template <class Value, class Op>
__device__ Value total_of_warps(const Value *results, int warps, Op op, Value identity) {
  const auto of = [&](int warp) { return warp < warps ? Value(results[warp]) : identity; };
  if (warps <= 4) return op(op(results[0], results[1]), op(of(2), of(3)));
  return wb::warp_reduce(of(wb::lane_id()), op);
}

// A group's reductions give the result to every thread, and all must call them. reduce() needs the
// identity of its `op`, unless that is zero.
template <class Group>
struct Reductions {
  static __device__ float sum(float value) { return Group::reduce(value, wb::plus()); }
  static __device__ float max(float value) {
    return Group::reduce(value, wb::maximum(), -INFINITY);
  }
};

// Part or all of a warp. Its row must fit in one tile.
template <int Size>
struct Lanes : Reductions<Lanes<Size>> {
  static constexpr bool takes_long_rows = false;
  static __device__ int size() { return Size; }
  static __device__ int index() { return threadIdx.y; }

  template <class Value, class Op>
  static __device__ Value reduce(Value value, Op op, Value = {}) {
    return wb::warp_reduce(value, op, Size);
  }
};

template <int Size>
struct Block : Reductions<Block<Size>> {
  static constexpr bool takes_long_rows = true;
  static __device__ int size() { return Size; }
  static __device__ int index() { return 0; }

  template <class Value, class Op>
  static __device__ Value reduce(Value value, Op op, Value = {}) {
    return wb::block_reduce(value, op);
  }
};

// A block of whole warps, sized by the launch.
struct Warps : Reductions<Warps> {
  static constexpr bool takes_long_rows = true;
  static __device__ int size() { return blockDim.x; }
  static __device__ int index() { return threadIdx.y; }

  // wb::block_reduce would spend as long again on finding out the block's shape.
  template <class Value, class Op>
  static __device__ Value reduce(Value value, Op op, Value identity = {}) {
    value = wb::warp_reduce(value, op);
    if (size() == wb::warp_size) return value;
    __shared__ wide::Room<Value> slots[1024 / wb::warp_size];
    Value *const of_warps = reinterpret_cast<Value *>(slots);
    if (wb::lane_id() == 0) of_warps[threadIdx.x / wb::warp_size] = value;
    __syncthreads();
    value = total_of_warps(of_warps, blockDim.x / wb::warp_size, op, identity);
    __syncthreads();  // frees the slots for the next call
    return value;
  }
};

// Sized by the launch, so that one variant serves rows of any length. blockDim.x is a power of two
// up to the warp size, or else whole warps that are the whole block.
struct Launched : Reductions<Launched> {
  static constexpr bool takes_long_rows = true;
  static __device__ int size() { return blockDim.x; }
  static __device__ int index() { return threadIdx.y; }

  template <class Value, class Op>
  static __device__ Value reduce(Value value, Op op, Value identity = {}) {
    // A width known only at run time makes each shuffle work out who takes part.
    if (size() < wb::warp_size) return wb::warp_reduce(value, op, size());
    return Warps::reduce(value, op, identity);
  }
};

enum class Axis { x, y };

// Calls visit(row) for this group's rows, which go along one axis of the grid. Cap the grid: AMD
// launches fewer than 2^32 threads along an axis.
template <Axis Along = Axis::x, class Visit>
__device__ __forceinline__ void each_row(int64_t rows, Visit visit) {
  const int64_t block = Along == Axis::x ? blockIdx.x : blockIdx.y;
  const int64_t stride = int64_t(Along == Axis::x ? gridDim.x : gridDim.y) * blockDim.y;
  for (int64_t row = block * blockDim.y + threadIdx.y; row < rows; row += stride)
    visit(row);
}

// The same for a grid of fewer than 2^31 threads, with a group for every row.
template <class Visit>
__device__ __forceinline__ void own_row(unsigned rows, Visit visit) {
  if (const unsigned row = blockIdx.x * blockDim.y + threadIdx.y; row < rows) visit(row);
}

}  // namespace rowwise
