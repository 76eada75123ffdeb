// A block that keeps to one strip of a matrix's columns while it goes down the rows, so that sums
// over the rows can stay in registers. It takes blockDim.y rows at a time, each with blockDim.x
// threads: a power of two up to the warp size, or whole warps. blockIdx.x numbers the strip.
#pragma once

#include "gradient.cuh"
#include "row_groups.cuh"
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
        if (offset(k) < left)
          held.of[k / width] = Vector::load(wide::nth<1>(row + first, offset(k)));
    } else {
      T values[Count];
      for (int k = 0; k < Count; k++)
        values[k] = offset(k) < left ? row[first + offset(k)] : T(0.0f);
      memcpy(&held, values, sizeof held);
    }
    return held;
  }

  __device__ __forceinline__ Held load_or_ones(const T *row) const {
    if (row) return load(row);
    T ones[Count];
    for (T &one : ones) one = T(1.0f);
    Held held;
    memcpy(&held, ones, sizeof held);
    return held;
  }

  // For a row of wider values than T, which is read once and so need not be aligned.
  template <class U>
  __device__ __forceinline__ wide::Floats<Count> load_or_ones(const U *row) const {
    wide::Floats<Count> values;
#pragma unroll
    for (int k = 0; k < Count; k++) {
      const int column = whole_vectors ? offset(k - k % width) + k % width : offset(k);
      values[k] = row && column < left ? row[first + column] : 1;
    }
    return values;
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
        wide::store(wide::nth<1>(row + first, offset(k)), values);
      }
    }
  }

 private:
  static __device__ int offset(int k) { return k * blockDim.x; }

  int64_t first;
  int left;  // columns from `first` to the end of the row, at most a strip's worth
  bool whole_vectors;
};

// For a row that is one strip. Every thread asks for a part, so that none comes late to a barrier.
// One request `InBulk` is a little faster for the widest rows.
template <bool InBulk = false, class T>
__device__ void prefetch_row(const T *row, unsigned cols) {
  const unsigned column = threadIdx.x * (64 / sizeof(T));
  if (InBulk && column == 0) wb::prefetch(row, cols * sizeof(T));
  if (!InBulk && column < cols) wb::prefetch(wide::nth<1>(row, column));
}

// Calls visit(row, load(row), turn) in every thread alike, while the next rows are on their way if
// there is room to hold them `Ahead`. A row past the last is not loaded.
template <bool Ahead = true, class Load, class Visit>
__device__ __forceinline__ void each_row_ahead(int64_t rows, Load load, Visit visit) {
  const int64_t stride = gridDim.y * blockDim.y;
  decltype(load(0)) next;
  bool turn = false;
#pragma unroll 1
  for (int64_t top = blockIdx.y * blockDim.y - Ahead * stride; top < rows; top += stride) {
    const auto earlier = next;
    next = {};
    if (const int64_t r = top + Ahead * stride + threadIdx.y; r < rows) next = load(r);
    if (top >= 0) visit(top + threadIdx.y, Ahead ? earlier : next, turn);
    turn = !turn;
  }
}

// Gives each thread its row's total. Calls must alternate `turn`, which saves a second barrier.
template <int MostThreads, bool ShortOfRegisters = false, class Sum>
__device__ Sum sum_across(Sum sum, bool turn) {
  if (blockDim.x < wb::warp_size) return wb::warp_reduce(sum, wb::plus(), blockDim.x);
  sum = wb::warp_reduce(sum, wb::plus());
  if (blockDim.x == wb::warp_size) return sum;
  __shared__ wide::Room<Sum> of_warps[2][MostThreads / wb::warp_size];
  const int warps = blockDim.x / wb::warp_size;
  Sum *of_row = reinterpret_cast<Sum *>(of_warps[turn]) + threadIdx.y * warps;
  if (wb::lane_id() == 0) of_row[threadIdx.x / wb::warp_size] = sum;
  __syncthreads();
  if (!ShortOfRegisters) return rowwise::total_of_warps(of_row, warps, wb::plus(), Sum{});
  Sum total = {};
#pragma unroll 2
  for (int warp = 0; warp < warps; warp++) total = total + of_row[warp];
  return total;
}

// Gives the threads of the block's first row their columns' totals. blockDim.y is a power of two.
template <int MostThreads, class Sum, int Count>
__device__ __forceinline__ void sum_down(Sum (&sums)[Count]) {
  constexpr int batch = Count > 16 ? Count / 2 : Count;  // to fit in static shared memory
  __shared__ wide::Room<Sum> room[batch][MostThreads / 2];
  const auto passed = reinterpret_cast<Sum(*)[MostThreads / 2]>(room);
#pragma unroll 1
  for (int half = blockDim.y / 2; half > 0; half /= 2) {
    const int slot = (threadIdx.y & (half - 1)) * blockDim.x + threadIdx.x;
#pragma unroll
    for (int first = 0; first < Count; first += batch) {
      if (threadIdx.y >= half && threadIdx.y < 2 * half)
        for (int k = 0; k < batch; k++) passed[k][slot] = sums[first + k];
      __syncthreads();
      if (threadIdx.y < half)
        for (int k = 0; k < batch; k++) sums[first + k] = sums[first + k] + passed[k][slot];
      __syncthreads();
    }
  }
}
