// Sums the rows of each run of equal keys, after a sort: in f32, in an order that the keys alone
// decide, and with one rounding.
//
// A thread walks a short run from end to end. A run that covers two multiples of FanIn is long,
// and is cut into pieces that each cover one and leave a partial sum there. Those sums, with every
// FanIn-th key, are the same problem again but FanIn times smaller, which the next level solves.
//
// Launch a level at a time until FanIn^levels >= n. Any grid is right, and a good one has a block
// for each tile (192 keys at a FanIn of 32) and 64 columns.
#pragma once

#include "bisect.cuh"
#include "wide.cuh"

namespace run_sums {

constexpr int threads = 256;

template <class T>
struct Problem {
  const uint32_t *keys;       // [n], sorted: rows of `out`. Those from `rows` on are skipped.
  const uint32_t *positions;  // [n], each key's row of `values`
  const T *values;            // [n, d]
  float *partial_sums;        // [ceil(n / FanIn), d]
  T *out;                     // [rows, d]
  int64_t n, rows, d;
  bool averages = false;
};

// What to do with one key's row. The last of a piece also says where the piece's sum goes.
struct Entry {
  enum Role { skipped, inner, ends_run, ends_part } role;
  uint32_t source_row, target_row;
  float scale;
};

// If Accumulates, a run's sum is added to its row of `out`, and otherwise replaces it.
template <class T, int FanIn, bool Accumulates = false>
class Level {
 public:
  __device__ Level(const Problem<T> &problem, int level) : problem(problem) {
    while (level-- > 0) stride *= FanIn;
    length = (uint32_t(problem.n) + stride - 1) / stride;
  }

  __device__ __forceinline__ void sum() const {
    __shared__ __align__(16) Entry tile[threads];
    constexpr int width = wide::full_width<T>;
    const bool aligned = (uintptr_t(problem.values) | uintptr_t(problem.out)) % 16 == 0;
    if (stride > 1)
      sum_tiles<1>(tile, problem.partial_sums);
    else if (aligned && problem.d % width == 0)
      sum_tiles<width>(tile, problem.values);
    else
      sum_tiles<1>(tile, problem.values);
  }

 private:
  // A tile holds one entry before its own, and enough after them for its last piece to end.
  static constexpr unsigned own_entries = threads - 2 * FanIn;

  // A block takes the pieces that begin in a tile, and a band of their columns. Its threads form
  // groups as wide as the band, each with an equal share of the entries.
  template <int Width, class Source>
  __device__ __forceinline__ void sum_tiles(Entry *tile, const Source *source) const {
    constexpr int band = Width == 1 ? 32 : 16;
    const int64_t vectors = problem.d / Width, bands = (vectors + band - 1) / band;
    const int64_t jobs = (length + own_entries - 1) / own_entries * bands;
    for (int64_t job = blockIdx.x; job < jobs; job += gridDim.x) {
      tile[threadIdx.x] = entry_at(job / bands * own_entries + threadIdx.x - 1);
      if (!__syncthreads_or(tile[threadIdx.x].role != Entry::skipped)) continue;

      const int64_t first_vector = job % bands * band;
      const unsigned lanes = min(vectors - first_vector, band), groups = threads / lanes;
      const auto start_of = [&](unsigned group) {
        int i = 1 + min(group, groups) * own_entries / groups;
        while (tile[i - 1].role == Entry::inner) i++;
        return i;
      };
      const unsigned group = threadIdx.x / lanes;
      const int64_t column = (first_vector + threadIdx.x % lanes) * Width;
      sum_pieces<Width>(tile, start_of(group), start_of(group + 1), source, column);
      __syncthreads();
    }
  }

  // Loads are batched regardless of where pieces end, so short runs keep as many in flight.
  template <int Width, class Source>
  __device__ __forceinline__ void sum_pieces(const Entry *tile, int begin, int end,
                                             const Source *source, int64_t column) const {
    constexpr int batch = Width == 1 ? 8 : 4;
    const auto offset = [&](uint32_t row) { return row * problem.d + column; };
    const auto entry_before_end = [&](int i) { return i < end ? tile[i] : Entry(); };
    wide::Floats<Width> sum = {};
#pragma unroll 1
    for (int i = begin; i < end; i += batch) {
      wide::Packed<Source, Width> rows[batch];
      wide::Packed<T, Width> old[batch];
#pragma unroll
      for (int b = 0; b < batch; b++) {
        const Entry entry = entry_before_end(i + b);
        if (entry.role != Entry::skipped)
          rows[b] = wide::load_packed<Width>(source + offset(entry.source_row), wide::Read::once);
        if (Accumulates && entry.role == Entry::ends_run)
          old[b] = old[b].load(problem.out + offset(entry.target_row));
      }
#pragma unroll
      for (int b = 0; b < batch; b++) {
        const Entry entry = entry_before_end(i + b);
        if (entry.role == Entry::skipped) continue;
        for (int k = 0; k < Width; k++) sum[k] += rows[b][k];
        if (entry.role == Entry::inner) continue;
        if (entry.role == Entry::ends_part) {
          wb::store(problem.partial_sums + offset(entry.target_row), sum);
        } else {
          for (int k = 0; k < Width; k++)
            sum[k] = Accumulates ? sum[k] + old[b][k] : sum[k] * entry.scale;
          wide::store(problem.out + offset(entry.target_row), sum);
        }
        sum = {};
      }
    }
  }

  // Indices before the first wrap around, and so count as beyond the last.
  __device__ __forceinline__ Entry entry_at(uint32_t i) const {
    if (i >= length) return {};
    const uint32_t key = problem.keys[i * stride], multiple = i - i % FanIn;
    const uint32_t source_row = stride == 1 ? problem.positions[i] : partial_row(i);
    const auto in_run = [&](uint32_t j) { return j < length && problem.keys[j * stride] == key; };
    const bool continues = in_run(i + 1), covers_multiple = in_run(multiple);
    const bool done_below = stride > 1 && !continues && !in_run(i - 1);

    if (key >= problem.rows || done_below) return {};
    if (continues && !(covers_multiple && i + 1 == multiple + FanIn))
      return {Entry::inner, source_row};
    if (covers_multiple && (in_run(multiple - FanIn) || in_run(multiple + FanIn)))
      return {Entry::ends_part, source_row, partial_row(multiple)};
    return {Entry::ends_run, source_row, key, problem.averages ? 1.0f / run_length(key, i) : 1};
  }

  // Above the first level, a piece overwrites one of the partial sums that it has read.
  __device__ uint32_t partial_row(uint32_t i) const { return i * stride / FanIn; }

  // How often a key occurs in the whole problem. At this level its run is short, and ends at `i`.
  __device__ uint32_t run_length(uint32_t key, uint32_t i) const {
    const uint32_t low = (i - min(i, 2u * FanIn)) * stride, within = i * stride;
    const uint32_t high = min(within + stride, uint32_t(problem.n));
    return bisect(within, high, [&](uint32_t j) { return problem.keys[j] == key; }) -
           bisect(low, within, [&](uint32_t j) { return problem.keys[j] < key; });
  }

  Problem<T> problem;
  uint32_t stride = 1, length;  // this level has every stride-th key
};

}  // namespace run_sums
