// A block that keeps to one strip of a matrix's columns while it goes down the rows, so that sums
// over the rows can stay in registers. It takes blockDim.y rows at a time, each with blockDim.x
// threads: a power of two up to the warp size, or whole warps. blockIdx.x numbers the strip.
#pragma once

#include "gradient.cuh"
#include "wide.cuh"

// A thread's Count columns. Its neighbours' lie between them, by the 16-byte vector if the rows are
// whole, aligned vectors, and otherwise by the element.
template <class T, int Count>
class OwnColumns {
  static constexpr int width = wide::full_width<T>;
  using Vector = wide::Packed<T, width>;

 public:
  struct Held {
    Vector of[Count / width];
    __device__ float operator[](int k) const { return of[k / width][k % width]; }
  };

  __device__ OwnColumns(int64_t cols, bool whole_vectors)
      : first(int64_t(blockIdx.x) * blockDim.x * Count + threadIdx.x * (whole_vectors ? width : 1)),
        left(min(cols - first, int64_t(blockDim.x) * Count)),
        whole_vectors(whole_vectors) {}

  // Columns past the row's end read as 0.
  __device__ __forceinline__ Held load(const T *row) const {
    Held held = {};
    if (whole_vectors) {
      for (int k = 0; k < Count; k += width)
        if (offset(k) < left) held.of[k / width] = Vector::load(row + first + offset(k));
    } else {
      T values[Count];
      for (int k = 0; k < Count; k++)
        values[k] = offset(k) < left ? row[first + offset(k)] : T(0.0f);
      memcpy(&held, values, sizeof held);
    }
    return held;
  }

  template <class U, class ValueOf>
  __device__ __forceinline__ void store(U *row, ValueOf value_of) const {
#pragma unroll
    for (int k = 0; k < Count; k += width) {
      wide::Floats<width> values;
      for (int i = 0; i < width; i++) values[i] = value_of(k + i);
      if (!whole_vectors) {
        for (int i = 0; i < width; i++)
          if (offset(k + i) < left) row[first + offset(k + i)] = U(values[i]);
      } else if (offset(k) < left) {
        wide::store(row + first + offset(k), values);
      }
    }
  }

 private:
  static __device__ int offset(int k) { return k * blockDim.x; }

  int64_t first;
  int left;  // columns from `first` to the end of the row, at most a strip's worth
  bool whole_vectors;
};

// Gives each thread its row's total. Calls must alternate `turn`, which saves a second barrier.
template <int MostThreads>
__device__ Sums sum_across(Sums sums, bool turn) {
  if (blockDim.x <= wb::warp_size) return wb::warp_reduce(sums, wb::plus(), blockDim.x);
  __shared__ float2 of_warps[2][MostThreads / wb::warp_size];
  const int warps = blockDim.x / wb::warp_size;
  float2 *of_row = of_warps[turn] + threadIdx.y * warps;
  sums = wb::warp_reduce(sums, wb::plus());
  if (wb::lane_id() == 0) of_row[threadIdx.x / wb::warp_size] = {sums.plain, sums.times_xh};
  __syncthreads();
  Sums total;
#pragma unroll 2
  for (int warp = 0; warp < warps; warp++) total = total + Sums{of_row[warp].x, of_row[warp].y};
  return total;
}

// Gives the threads of the block's first row their columns' totals. blockDim.y is a power of two.
template <int MostThreads, int Count>
__device__ __forceinline__ void sum_down(Sums (&sums)[Count]) {
  __shared__ float2 passed[Count][MostThreads / 2];
#pragma unroll 1
  for (int half = blockDim.y / 2; half > 0; half /= 2) {
    const int slot = (threadIdx.y & (half - 1)) * blockDim.x + threadIdx.x;
    if (threadIdx.y >= half && threadIdx.y < 2 * half)
      for (int k = 0; k < Count; k++) passed[k][slot] = {sums[k].plain, sums[k].times_xh};
    __syncthreads();
    if (threadIdx.y < half)
      for (int k = 0; k < Count; k++)
        sums[k] = sums[k] + Sums{passed[k][slot].x, passed[k][slot].y};
    __syncthreads();
  }
}
