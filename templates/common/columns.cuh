// Walks a contiguous [rows, cols] matrix, and reduces down its columns. The order of a reduction
// follows from the launch alone, so the results are deterministic.
//
// A block is [across, Threads / across], with `across` a power of two up to the warp size. Each
// thread owns Width adjacent columns, so a block owns a strip of across * Width. The grid is
// [strips, parts], and a strip's parts take turns at its rows. Width must divide `cols`, and the
// tensors must be aligned to it; 1 always serves.
//
//   const columns::Strip<Width> strip(rows, cols);
//   float sums[Width] = {};
//   strip.template walk<4>({x}, [&](int64_t row, const auto &values) {
//     for (int k = 0; k < Width; k++) sums[k] += values[0][k];
//   });
//   strip.template merge<Threads>(sums, wb::plus(), [&](int64_t column, float sum) {
//     partial[column * parts + strip.part] = sum;
//   });
//
// If there are several parts, a later step calls merge_parts.
#pragma once

#include "wide.cuh"

namespace columns {

// Merges a power of two of states as a tree, so that few merges wait for another.
template <class State, int Count, class Op>
__device__ __forceinline__ State in_pairs(State (&states)[Count], Op op) {
  static_assert((Count & (Count - 1)) == 0);
#pragma unroll
  for (int half = Count / 2; half > 0; half /= 2)
    for (int i = 0; i < half; i++) states[i] = op(states[i], states[i + half]);
  return states[0];
}

template <int Width>
struct Strip {
  int64_t rows, cols;
  int64_t column;  // this thread's first
  int part, parts;

  // The last three are for a grid that is laid out in another way.
  __device__ Strip(int64_t rows, int64_t cols, int64_t strip = blockIdx.x, int part = blockIdx.y,
                   int parts = gridDim.y)
      : rows(rows),
        cols(cols),
        column((strip * blockDim.x + threadIdx.x) * Width),
        part(part),
        parts(parts) {}

  // False past the matrix's right edge. Such a thread walks no rows, but must join in merge().
  __device__ bool has_columns() const { return column < cols; }

  __device__ int64_t offset(int64_t row) const { return row * cols + column; }

  // Calls visit(row, values) for each of this thread's rows, where values[n][k] is element k of
  // input n, as a float. A null input reads as 0. Batch rows are loaded before any is visited,
  // which keeps many requests in flight.
  template <int Batch, class T, int Inputs, class Visit>
  __device__ __forceinline__ void walk(const T *const (&inputs)[Inputs], Visit visit,
                                       wide::Read read = wide::Read::again) const {
    if (!has_columns()) return;
    const int turn = Batch * blockDim.y;
    const int64_t stride = int64_t(parts) * turn, pitch = blockDim.y * cols;
    int64_t row = int64_t(part) * turn + threadIdx.y, at = offset(row);
    wide::Packed<T, Width> held[Batch][Inputs] = {};
#pragma unroll 1
    for (; row < rows; row += stride, at += stride * cols) {
      const unsigned left = min(rows - row, turn);
#pragma unroll
      for (int b = 0; b < Batch; b++)
        for (int n = 0; n < Inputs; n++)
          if (inputs[n] && b * blockDim.y < left)
            held[b][n] = wide::load_packed<Width>(inputs[n] + at + b * pitch, read);
#pragma unroll
      for (int b = 0; b < Batch && b * blockDim.y < left; b++) visit(row + b * blockDim.y, held[b]);
    }
  }

  // One turn of a walk up from the last row, which an earlier walk left in the cache. It loads
  // Batch * blockDim.y rows, and returns a function that passes them to a `visit`. Other work can
  // go between the two, while the loads are in flight.
  template <int Batch, class T, int Inputs>
  __device__ __forceinline__ auto load_upwards(const T *const (&inputs)[Inputs]) const {
    const auto each_row = [this, start = int64_t(part) * Batch * blockDim.y](auto act) {
#pragma unroll
      for (int b = 0; b < Batch; b++)
        if (const int64_t i = start + (b * blockDim.y + threadIdx.y); i < rows && has_columns())
          act(b, rows - 1 - i);
    };
    wide::Packed<T, Width> held[Batch][Inputs] = {};
    each_row([&](int b, int64_t row) {
      for (int n = 0; n < Inputs; n++)
        if (inputs[n]) held[b][n] = wide::Packed<T, Width>::load(inputs[n] + offset(row));
    });
    return [=](auto visit) { each_row([&](int b, int64_t row) { visit(row, held[b]); }); };
  }

  // Merges the block's states, one for each of a thread's columns, with an associative and
  // commutative `op`. One thread then calls finish(column, state) for each column of the strip.
  // Every thread must make the call, and pass a barrier before it makes another.
  template <int Threads, class State, class Op, class Finish>
  __device__ __forceinline__ void merge(State (&states)[Width], Op op, Finish finish) const {
    constexpr int warps = Threads / wb::warp_size;
    __shared__ wide::Room<State> slots[warps][Width * wb::warp_size];
    const auto slot = [&](int warp, int i) { return reinterpret_cast<State *>(&slots[warp][i]); };

    const int across = blockDim.x;
#pragma unroll 1
    for (int distance = across; distance < wb::warp_size; distance *= 2)
      for (State &state : states) state = op(state, wb::shfl_xor(state, distance));
    if (wb::lane_id() < across)
      for (int k = 0; k < Width; k++) *slot(wb::warp_id(), threadIdx.x * Width + k) = states[k];
    __syncthreads();

    const int64_t first = column - threadIdx.x * Width;
    const int count = min(cols - first, across * Width);
#pragma unroll 1
    for (int i = threadIdx.y * across + threadIdx.x; i < count; i += Threads) {
      State of_warps[warps];
      for (int warp = 0; warp < warps; warp++) of_warps[warp] = *slot(warp, i);
      finish(first + i, in_pairs(of_warps, op));
    }
  }
};

// Merges each row of partial[cols, parts], and calls finish(column, state) in one thread. The block
// is whole warps, as [lanes, columns], with `lanes` a power of two up to the warp size.
template <class State, class Op, class Finish>
__device__ __forceinline__ void merge_parts(const State *partial, int64_t cols, int parts,
                                            State identity, Op op, Finish finish) {
  const int64_t column = int64_t(blockIdx.x) * blockDim.y + threadIdx.y;
  const int count = column < cols ? parts : 0;
  constexpr int batch = 8;
  State state = identity;
#pragma unroll 1
  for (unsigned first = threadIdx.x; first < count; first += batch * blockDim.x) {
    State held[batch];
    for (int b = 0; b < batch; b++) {
      const unsigned part = first + b * blockDim.x;
      held[b] = part < count ? *wide::nth<1>(partial + column * parts, part) : identity;
    }
    state = op(state, in_pairs(held, op));
  }
#pragma unroll 1
  for (int distance = 1; distance < blockDim.x; distance *= 2)
    state = op(state, wb::shfl_xor(state, distance));
  if (threadIdx.x == 0 && column < cols) finish(column, state);
}

}  // namespace columns
