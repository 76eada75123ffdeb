// Sums the rows of each run of equal keys, after a sort: in f32, in an order that the keys alone
// decide, and with one rounding.
//
// A thread walks a short run from end to end. A run that covers two multiples of FanIn is long,
// and is cut into pieces that each cover one and leave a partial sum there. Those sums, with every
// FanIn-th key, are the same problem again but FanIn times smaller, which the next level solves.
//
// Launch a level at a time until FanIn^levels >= n, with `threads` threads and any grid.
#pragma once

#include "bisect.cuh"
#include "wide.cuh"

namespace run_sums {

// What becomes of a run's sum, in the row of the output that its key names.
enum Mode { store_sum, store_mean, add_sum };

template <class T>
struct Problem {
  const uint32_t *keys;       // [n], sorted. Those from `rows` on are skipped.
  const uint32_t *positions;  // [n], each key's row of `values`
  const T *values;            // [n, d]
  float *partial_sums;        // [ceil(n / FanIn), d]
  T *out;                     // [rows, d]
  int64_t n, rows, d;
  Mode mode = store_sum;
};

template <class T, int FanIn>
class Level {
 public:
  __device__ Level(const Problem<T> &problem, int level) : problem(problem) {
    while (level-- > 0) stride *= FanIn;
    entries = (uint32_t(problem.n) + stride - 1) / stride;
  }

  __device__ __forceinline__ void sum() const {
    __shared__ Tile tile;
    constexpr int width = wide::full_width<T>;
    const bool aligned = (uintptr_t(problem.values) | uintptr_t(problem.out)) % 16 == 0;
    if (stride > 1)
      sum_tiles<1, 32>(tile, problem.partial_sums);
    else if (aligned && problem.d % width == 0)
      sum_tiles<width, 16>(tile, problem.values);
    else
      sum_tiles<1, 32>(tile, problem.values);
  }

 private:
  static constexpr int threads = 256;

  struct Piece {
    uint16_t begin, end;  // within the tile
    bool is_whole_run;
    uint32_t row;  // of the output for a whole run, and else of the partial sums
    float divisor;
  };

  // The pieces that begin among `threads` entries. The last may reach beyond those.
  struct Tile {
    int piece_count;
    Piece pieces[threads];
    uint32_t source_rows[threads + 2 * FanIn];
  };

  // A block takes a tile's entries, and up to Vectors * Width of their columns.
  template <int Width, int Vectors, class Source>
  __device__ __forceinline__ void sum_tiles(Tile &tile, const Source *source) const {
    const int64_t vectors = problem.d / Width, bands = (vectors + Vectors - 1) / Vectors;
    for (int64_t job = blockIdx.x; job < (entries + threads - 1) / threads * bands;
         job += gridDim.x) {
      find_pieces(tile, job / bands * threads);
      const int64_t first = job % bands * Vectors;
      const unsigned across = min(vectors - first, Vectors);
      for (unsigned i = threadIdx.x; i < tile.piece_count * across; i += threads)
        sum_piece<Width>(tile, tile.pieces[i / across], source, (first + i % across) * Width);
      __syncthreads();
    }
  }

  __device__ __forceinline__ void find_pieces(Tile &tile, uint32_t first) const {
    if (threadIdx.x == 0) tile.piece_count = 0;
    for (uint32_t i = threadIdx.x; i < min(threads + 2u * FanIn, entries - first); i += threads)
      tile.source_rows[i] = stride == 1 ? problem.positions[first + i] : partial_row(first + i);
    Piece piece;
    const bool found = first + threadIdx.x < entries && piece_at(first + threadIdx.x, piece);
    __syncthreads();
    if (found) tile.pieces[atomicAdd(&tile.piece_count, 1)] = piece;
    __syncthreads();
  }

  // False unless a piece begins at this entry.
  __device__ __forceinline__ bool piece_at(uint32_t begin, Piece &piece) const {
    const uint32_t key = key_at(begin);
    const auto in_run = [&](uint32_t i) { return i < entries && key_at(i) == key; };
    const bool is_head = !in_run(begin - 1), is_cut = begin % FanIn == 0 && in_run(begin - FanIn);
    if (key >= problem.rows || !(is_head || is_cut)) return false;

    const uint32_t multiple = (begin + FanIn - 1) / FanIn * FanIn;
    const uint32_t end = bisect(begin + 1, multiple + FanIn, in_run);
    piece = {uint16_t(threadIdx.x), uint16_t(threadIdx.x + end - begin), false, 0, 1};
    if (is_cut || in_run(multiple + FanIn)) {
      piece.row = partial_row(multiple);
      return true;
    }
    piece.is_whole_run = true;
    piece.row = key;
    if (problem.mode == store_mean) piece.divisor = run_length(key, begin, end);
    return stride == 1 || end - begin > 1;  // or else it was short, and is done
  }

  template <int Width, class Source>
  __device__ __forceinline__ void sum_piece(const Tile &tile, Piece piece, const Source *source,
                                            int64_t column) const {
    const int64_t target = piece.row * problem.d + column;
    const bool adds = piece.is_whole_run && problem.mode == add_sum;
    wide::Packed<T, Width> old = {};
    if (adds) old = old.load(problem.out + target);

    constexpr int batch = 4;  // loads in flight
    wide::Floats<Width> sum = {};
#pragma unroll 1
    for (int i = piece.begin; i < piece.end; i += batch) {
      wide::Packed<Source, Width> rows[batch] = {};
      for (int b = 0; b < batch; b++)
        if (i + b < piece.end)
          rows[b] = rows[b].load(source + tile.source_rows[i + b] * problem.d + column);
      for (const auto &row : rows)
        for (int k = 0; k < Width; k++) sum[k] += row[k];
    }

    if (!piece.is_whole_run) return wb::store(problem.partial_sums + target, sum);
    for (int k = 0; k < Width; k++)
      sum[k] = problem.mode == store_mean ? sum[k] / piece.divisor : sum[k] + old[k];
    wide::store(problem.out + target, sum);
  }

  __device__ uint32_t key_at(uint32_t entry) const { return problem.keys[entry * stride]; }

  // Above the first level, a piece overwrites one of the partial sums that it has read.
  __device__ uint32_t partial_row(uint32_t entry) const { return entry * stride / FanIn; }

  // How many keys of the whole problem a run has, which covers these entries of this level.
  __device__ uint32_t run_length(uint32_t key, uint32_t begin, uint32_t end) const {
    const auto place_of = [&](uint32_t least_key, uint32_t entry) {
      return bisect(entry ? (entry - 1) * stride + 1 : 0, min(entry * stride, uint32_t(problem.n)),
                    [&](uint32_t i) { return problem.keys[i] < least_key; });
    };
    return place_of(key + 1, end) - place_of(key, begin);
  }

  Problem<T> problem;
  uint32_t stride = 1, entries;  // this level has every stride-th key
};

}  // namespace run_sums
