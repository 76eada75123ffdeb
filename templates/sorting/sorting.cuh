// What sort, topk, kthvalue and mode share.
#pragma once

#include <wb/sort.h>

namespace sorting {

// A key gives its value back, which saves a scattered load, unless it stands for several: both
// zeros, or every NaN.
template <class T>
__device__ T value_of(wb::sort_key_t<T> key, bool descending, const T *original) {
  const T value = wb::from_sort_key<T>(key, descending);
  if constexpr (wb::detail::is_integer<T>) return value;
  return fabsf(value) > 0 ? value : *original;
}

// Dynamic shared memory, laid out for wb::block_sort: 512 bytes a warp, and then the entries.
template <class Key, class Position, int PerThread>
struct SharedEntries {
  wb::sort_counters *counters;
  Key *keys;
  Position *positions;

  __device__ SharedEntries() {
    extern __shared__ wb::sort_counters memory[];
    counters = memory;
    keys = reinterpret_cast<Key *>(memory + blockDim.x / wb::warp_size);
    positions = reinterpret_cast<Position *>(keys + blockDim.x * PerThread);
  }

  __device__ __forceinline__ void sort(int count) const {
    wb::block_sort<PerThread>(keys, positions, count, counters);
  }
};

// Sorts a row that fits in shared memory.
template <int PerThread, class T>
__device__ __forceinline__ auto sort_row(const T *row, unsigned n, bool descending) {
  const SharedEntries<wb::sort_key_t<T>, uint16_t, PerThread> entries;
  __syncthreads();  // an earlier row may still be in use
#pragma unroll
  for (int k = 0; k < PerThread; k++) {
    const unsigned i = wb::detail::held_index<PerThread>(k);
    entries.keys[i] = wb::sort_key(row[min(i, n - 1)], descending);
    entries.positions[i] = i;
  }
  entries.sort(n);
  return entries;
}

// An element of a short row, and where a stable sort would put it.
template <class T>
struct Ranked {
  bool exists;
  int64_t row;
  T value;
  int position, place, earlier_ties;
};

// For rows so short that comparing every pair beats sorting. A block takes as many rows at a time
// as it has threads for, and all of its threads call visit(Ranked).
template <int Threads, class T, class Visit>
__device__ __forceinline__ void rank_short_rows(const T *x, int64_t rows, unsigned n,
                                                bool descending, Visit visit) {
  __shared__ wb::sort_key_t<T> keys[Threads];
  const unsigned at_once = Threads / n, own_row = threadIdx.x / n, position = threadIdx.x % n;
  // Here and in the other cases the grid is capped, as AMD launches fewer than 2^32 threads.
#pragma unroll 1
  for (int64_t first = blockIdx.x * at_once; first < rows; first += gridDim.x * at_once) {
    const bool exists = own_row < at_once && first + own_row < rows;
    const T value = x[first * n + (exists ? threadIdx.x : 0)];
    const auto key = keys[threadIdx.x] = wb::sort_key(value, descending);
    __syncthreads();
    int lower = 0, ties = 0;
#pragma unroll 2
    for (unsigned i = 0; i < (exists ? n : 0); i++) {
      lower += keys[own_row * n + i] < key;
      ties += keys[own_row * n + i] == key && i < position;
    }
    visit(Ranked<T>{exists, first + own_row, value, int(position), lower + ties, ties});
    __syncthreads();
  }
}

}  // namespace sorting
