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

// A pass that goes up after one that went down starts with the rows that are still in the cache.
enum Direction { down, up };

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
  template <int Batch, Direction direction = down, class T, int Inputs, class Visit>
  __device__ __forceinline__ void walk(const T *const (&inputs)[Inputs], Visit visit,
                                       wide::Read read = wide::Read::again) const {
    if (!has_columns()) return;
    const int64_t turn = Batch * blockDim.y;
#pragma unroll 1
    for (int64_t start = part * turn; start < rows; start += parts * turn)
      load<Batch, direction>(inputs, start, read)(visit);
  }

  // One turn of a walk: loads Batch * blockDim.y rows from `start`, and returns a function that
  // passes them to a `visit`. Other work can go between the two, while the loads are in flight.
  template <int Batch, Direction direction = down, class T, int Inputs>
  __device__ __forceinline__ auto load(const T *const (&inputs)[Inputs], int64_t start,
                                       wide::Read read = wide::Read::again) const {
    const auto each_row = [this, start](auto act) {
#pragma unroll
      for (int b = 0; b < Batch; b++)
        if (const int64_t i = start + (b * blockDim.y + threadIdx.y); i < rows && has_columns())
          act(b, direction == down ? i : rows - 1 - i);
    };
    wide::Packed<T, Width> held[Batch][Inputs] = {};
    each_row([&](int b, int64_t row) {
      for (int n = 0; n < Inputs; n++)
        if (inputs[n]) held[b][n] = wide::load_packed<Width>(inputs[n] + offset(row), read);
    });
    return [=](auto visit) { each_row([&](int b, int64_t row) { visit(row, held[b]); }); };
  }

  // Merges the block's states, one for each of a thread's columns, with an associative and
  // commutative `op`. One thread then calls finish(column, state) for each column of the strip.
  // Every thread must make the call, and pass a barrier before it makes another.
  template <int Threads, class State, class Op, class Finish>
  __device__ __forceinline__ void merge(State (&states)[Width], Op op, Finish finish) const {
    constexpr int warps = Threads / wb::warp_size;
    struct alignas(State) Slot {  // __shared__ refuses a type with a constructor
      unsigned char bytes[sizeof(State)];
    };
    __shared__ Slot slots[warps][Width * wb::warp_size];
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
      State state = *slot(0, i);
      for (int warp = 1; warp < warps; warp++) state = op(state, *slot(warp, i));
      finish(first + i, state);
    }
  }
};

// Merges each row of partial[cols, parts], and calls finish(column, state) in one thread. The block
// is [lanes, any], with `lanes` a power of two up to the warp size, and it takes blockDim.y
// columns.
template <class State, class Op, class Finish>
__device__ __forceinline__ void merge_parts(const State *partial, int64_t cols, int parts,
                                            State identity, Op op, Finish finish) {
  const int64_t column = int64_t(blockIdx.x) * blockDim.y + threadIdx.y;
  if (column >= cols) return;
  constexpr int batch = 4;
  State state = identity;
#pragma unroll 1
  for (int first = threadIdx.x; first < parts; first += batch * blockDim.x) {
    State held[batch];
    for (int b = 0; b < batch; b++) {
      const int part = first + b * blockDim.x;
      held[b] = part < parts ? partial[column * parts + part] : identity;
    }
    state = op(state, op(op(held[0], held[1]), op(held[2], held[3])));
  }
  state = wb::warp_reduce(state, op, blockDim.x);
  if (threadIdx.x == 0) finish(column, state);
}

}  // namespace columns
