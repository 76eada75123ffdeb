// Reads and maps contiguous [samples, channels, length] tensors, whose rows are called planes.
//
// Accesses are aligned vectors of Width elements, wherever the planes begin and end, so an odd
// length stays fast. Width must divide the number of elements and be at most `length`, and the
// tensors must be aligned to it; 1 always serves.
//
// In both functions values[n][k] is element k of input n, as a float, and a null input reads as 0.
// A thread loads Batch vectors before it uses any, which keeps many requests in flight.
#pragma once

#include "wide.cuh"

namespace planes {

// `count` runs of `length` elements, the first at `start` and each `stride` > 0 after the last.
struct Runs {
  int64_t start, length, count = 1, stride = length;
};

// For runs of whole vectors, fewer than 2^31 in each.
template <int Width, int Batch, class T, int Inputs, class Visit>
__device__ __forceinline__ void walk_whole(const T *const (&inputs)[Inputs], Runs runs,
                                           unsigned thread, unsigned threads, Visit visit,
                                           wide::Read read) {
  // Stepping with a carry saves a division for each vector.
  const unsigned vectors = uint64_t(runs.length) / Width, vector_step = threads % vectors;
  const int64_t step = threads / vectors * runs.stride + vector_step * int64_t(Width);
  const int64_t step_with_carry = step + runs.stride - runs.length;
  const int64_t end = runs.start + runs.count * runs.stride;
  unsigned vector = thread % vectors;
  int64_t at = runs.start + thread / vectors * runs.stride + vector * int64_t(Width);
  wide::Packed<T, Width> held[Batch][Inputs] = {};
#pragma unroll 1
  while (at < end) {
    bool is_loaded[Batch];
#pragma unroll
    for (int b = 0; b < Batch; b++) {
      is_loaded[b] = at < end;
      for (int n = 0; n < Inputs; n++)
        if (inputs[n] && is_loaded[b]) held[b][n] = wide::load_packed<Width>(inputs[n] + at, read);
      vector += vector_step;
      at += vector < vectors ? step : step_with_carry;
      vector = min(vector, vector - vectors);
    }
#pragma unroll
    for (int b = 0; b < Batch && is_loaded[b]; b++) visit(held[b], (1u << Width) - 1);
  }
}

// For runs that may begin or end within a vector.
template <int Width, int Batch, class T, int Inputs, class Visit>
__device__ __forceinline__ void walk_ragged(const T *const (&inputs)[Inputs], Runs runs,
                                            unsigned thread, unsigned threads, Visit visit,
                                            wide::Read read) {
  // The most vectors that a run can touch.
  const int64_t vectors = uint64_t(runs.length + 2 * Width - 2) / Width;
  const unsigned divisor = min(vectors, int64_t(threads) + 1), vector_step = threads % divisor;
  const int64_t start_step = threads / divisor * runs.stride;
  const int64_t end = runs.start + runs.count * runs.stride;
  int64_t start = runs.start + thread / divisor * runs.stride, vector = thread % divisor;
#pragma unroll 1
  while (start < end) {
    wide::Packed<T, Width> held[Batch][Inputs] = {};
    unsigned inside[Batch] = {};
#pragma unroll
    for (int b = 0; b < Batch; b++) {
      const int64_t at = (start & -Width) + vector * Width, left = start + runs.length - at;
      if (start < end && left > 0) {
        const int skipped = vector == 0 ? start & (Width - 1) : 0;
        inside[b] = (1u << min(left, Width)) - (1u << skipped);
        for (int n = 0; n < Inputs; n++)
          if (inputs[n]) held[b][n] = wide::load_packed<Width>(inputs[n] + at, read);
      }
      start += start_step, vector += vector_step;
      if (vector >= vectors) start += runs.stride, vector -= vectors;
    }
#pragma unroll
    for (int b = 0; b < Batch; b++)
      if (inside[b]) visit(held[b], inside[b]);
  }
}

// Shares the runs' vectors among `threads` threads, of which this is number `thread`, and calls
// visit(values, inside) for each of its own. Bit k of `inside` says whether element k is in the
// run, and at least one is. The others belong to a neighbour, and may be NaN.
template <int Width, int Batch, class T, int Inputs, class Visit>
__device__ __forceinline__ void walk(const T *const (&inputs)[Inputs], Runs runs, unsigned thread,
                                     unsigned threads, Visit visit,
                                     wide::Read read = wide::Read::again) {
  if (runs.length == 0) return;
  if ((runs.start | runs.length | runs.stride) & (Width - 1) || runs.length >> 31)
    walk_ragged<Width, Batch>(inputs, runs, thread, threads, visit, read);
  else
    walk_whole<Width, Batch>(inputs, runs, thread, threads, visit, read);
}

// Writes tile number `tile` of `out`, which is Batch * blockDim.x vectors of its `size` elements.
// of_plane(sample * channels + channel) gives a function from one element of each input, as a
// float[Inputs], to the output's. The output may be one of the inputs. Blocks should take the tiles
// from last to first, as each prefetches an earlier one.
template <int Width, int Batch, class T, int Inputs, class OfPlane>
__device__ __forceinline__ void map(const T *const (&inputs)[Inputs], T *out, int64_t size,
                                    int64_t length, int64_t tile, OfPlane of_plane) {
  const auto each_vector = [&](auto act) {
#pragma unroll
    for (int b = 0; b < Batch; b++)
      if (const int64_t at = ((tile * Batch + b) * blockDim.x + threadIdx.x) * Width; at < size)
        act(b, at);
  };
  wide::Packed<T, Width> held[Batch][Inputs] = {};
  each_vector([&](int b, int64_t at) {
    for (int n = 0; n < Inputs; n++)
      if (inputs[n]) held[b][n] = wide::Packed<T, Width>::load(inputs[n] + at);
  });
  // A second input keeps memory busy enough.
  static_assert(Inputs >= 2);
  const int64_t ahead = tile * Batch * blockDim.x * Width - (2 << 20) / int(sizeof(T));
  if (threadIdx.x == 0 && ahead >= 0 && !inputs[1])
    wb::prefetch(inputs[0] + ahead, Batch * blockDim.x * Width * sizeof(T));
  each_vector([&](int b, int64_t at) {
    wide::Floats<Width> results;
    const auto map_from = [&](int first, auto function) {
      for (int k = 0; k < Width; k++) {
        float elements[Inputs];
        for (int n = 0; n < Inputs; n++) elements[n] = held[b][n][k];
        if (k >= first) results[k] = function(elements);
      }
    };
    const int64_t plane = uint64_t(at) / uint64_t(length), left = (plane + 1) * length - at;
    map_from(0, of_plane(plane));
    if (Width > 1 && left < Width) map_from(left, of_plane(plane + 1));
    wide::store(out + at, results);
  });
}

}  // namespace planes
