// A transducer's lattice. From cell (i, j), a blank leads to the next frame, (i + 1, j), and the
// next label leads to the next column, (i, j + 1).
#pragma once

#include "fast_exp.cuh"

namespace lattice {

// The cells that one sample uses, of t x u. Either there are both frames and columns, or neither.
struct Extent {
  int frames, columns;

  __device__ Extent(int f_len, int y_len, int t, int u) {
    const bool empty = f_len < 1 || y_len < 0;
    frames = empty ? 0 : min(f_len, t);
    columns = empty ? 0 : min(y_len, u - 1) + 1;
  }
};

// Row `row` of the logits, as [b * t * u, v].
struct Cell {
  int64_t sample;
  int i, j;
  Extent extent;

  __device__ Cell(int64_t row, const int32_t *f_len, const int32_t *y_len, int64_t t, int64_t u)
      : sample(row / u / t),
        i(row / u % t),
        j(row % u),
        extent(f_len[sample], y_len[sample], t, u) {}

  __device__ bool is_padding() const { return i >= extent.frames || j >= extent.columns; }
  __device__ bool in_last_frame() const { return i == extent.frames - 1; }
  __device__ bool in_last_column() const { return j == extent.columns - 1; }
};

// The log-probabilities of the two ways out of a cell.
struct alignas(8) Edges {
  float blank, label;
};

__device__ inline float log_add_exp(float a, float b) {
  const float gap = a == b ? 0 : fabsf(a - b);  // both may be -inf
  return fmaxf(a, b) + __logf(1 + fast_exp(-gap));
}

// One block fills in a sample's alpha or, if `reversed`, its beta. Beta is the same recurrence
// from the opposite corner, except that it takes a cell's edges on the way in, not on the way out.
//
// Each thread walks down a column, one frame behind the thread on its left, so the block advances
// by a diagonal at a time. A lattice wider than the block is done in strips.
template <int MaxThreads>
__device__ void sweep(bool reversed, const Edges *edges, float *scores, Extent extent, int64_t u) {
  constexpr int batch = 8;  // diagonals whose edges are loaded together, a batch ahead of their use
  __shared__ float passed_right[2][MaxThreads];
  const auto [frames, columns] = extent;
  const int64_t corner = reversed ? (frames - 1) * u + columns - 1 : 0;
  const int64_t right = reversed ? -1 : 1, down = right * u;
  const int lag = threadIdx.x;

  for (int strip = 0; strip < columns; strip += blockDim.x) {
    const int j = strip + lag, diagonals = frames + min(columns - strip, int(blockDim.x)) - 1;
    const unsigned own_frames = j < columns ? frames : 0;
    const auto is_inside = [&](int diagonal) { return unsigned(diagonal - lag) < own_frames; };
    int64_t cell = corner + j * right - lag * down;
    float from_above = j == 0 ? 0 : -INFINITY;

    wb::vec<Edges, batch> ahead = {};
    const auto load_ahead = [&](int first, const Edges *from) {
      for (int k = 0; k < batch; k++, from += down)
        if (is_inside(first + k)) ahead[k] = *from;
    };
    load_ahead(0, edges + cell);
    for (int first = 0; first < diagonals; first += batch) {
      const auto current = ahead;
      load_ahead(first + batch, edges + cell + batch * down);
#pragma unroll
      for (int k = 0; k < batch; k++, cell += down) {
        if (is_inside(first + k)) {
          float from_left = lag > 0 ? passed_right[k % 2][lag - 1] : -INFINITY;
          if (lag == 0 && strip > 0)
            from_left = scores[cell - right] + (reversed ? 0 : edges[cell - right].label);
          const Edges in = reversed ? current[k] : Edges{}, out = reversed ? Edges{} : current[k];
          const float score = log_add_exp(from_above + in.blank, from_left + in.label);
          passed_right[(k + 1) % 2][lag] = score + out.label;
          from_above = score + out.blank;
          scores[cell] = score;
        }
        __syncthreads();
      }
    }
  }
}

}  // namespace lattice
