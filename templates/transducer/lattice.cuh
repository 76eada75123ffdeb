// A transducer's lattice. From cell (i, j), a blank leads to the next frame, (i + 1, j), and the
// next label leads to the next column, (i, j + 1).
#pragma once

#include "row_groups.cuh"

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

struct Cell {
  int64_t sample, row;  // of the logits, as [b * t * u, v]
  int i, j;
  Extent extent;

  __device__ bool is_padding() const { return i >= extent.frames || j >= extent.columns; }
  __device__ bool in_last_frame() const { return i == extent.frames - 1; }
  __device__ bool in_last_column() const { return j == extent.columns - 1; }
};

// Calls visit(cell) for the cells of this group of threads. Samples go along the grid's y.
template <class Visit>
__device__ __forceinline__ void each_cell(const int32_t *f_len, const int32_t *y_len, int64_t b,
                                          unsigned t, unsigned u, Visit visit) {
  for (int64_t sample = blockIdx.y; sample < b; sample += gridDim.y) {
    const Extent extent(f_len[sample], y_len[sample], t, u);
    rowwise::each_row(t * u, [&](unsigned at) {
      visit(Cell{sample, sample * t * u + at, int(at / u), int(at % u), extent});
    });
  }
}

// The log-probabilities of the two ways out of a cell.
struct alignas(8) Edges {
  float blank, label;
};

__device__ inline float log_add_exp(float a, float b) {
  const float gap = a == b ? 0 : fabsf(a - b);  // both may be -inf
  return fmaxf(a, b) + __logf(1 + wb::fast_exp(-gap));
}

// One block fills in a sample's alpha or, if `reversed`, its beta. Beta is the same recurrence
// from the opposite corner, except that it takes a cell's edges on the way in, not on the way out.
//
// Each thread walks down a column, one frame behind the thread on its left, so the block advances
// by a diagonal at a time. Before its column begins, a thread computes -inf, and after it ends,
// values that no cell uses. A lattice wider than the block is done in strips.
//
// A diagonal is scattered in memory, so a batch of them is moved through shared memory, in runs
// along frames. Its edges are loaded while the batch before it is computed.
template <int MaxThreads>
__device__ void sweep(bool reversed, const Edges *edges, float *scores, Extent extent, int u) {
  constexpr int batch = 8;
  __shared__ Edges staged[batch][MaxThreads + 1];  // a cell's score replaces its blank
  __shared__ float passed_right[2][MaxThreads + 1];
  const int frames = extent.frames, columns = extent.columns;
  const int threads = blockDim.x, lag = threadIdx.x;
  const int corner = reversed ? (frames - 1) * u + columns - 1 : 0, direction = reversed ? -1 : 1;
  const auto index_of = [&](int i, int j) { return corner + direction * (i * u + j); };

  for (int strip = 0; strip < columns; strip += threads) {
    const int width = min(columns - strip, threads);
    // Calls visit(n, slot, index) for the cells that this thread moves; -1 is off the lattice.
    const auto each_moved = [&](int first_diagonal, auto visit) {
      const int k = lag % batch;
#pragma unroll
      for (int n = 0; n < batch; n++) {
        int column = lag / batch + n * (threads / batch) + k;
        if (column >= threads) column -= threads;
        const int i = first_diagonal + k - column;
        const bool inside = i >= 0 && i < frames && column < width;
        visit(n, staged[k][column], inside ? index_of(i, strip + column) : -1);
      }
    };
    Edges ahead[batch];
    const auto load = [&](int n, Edges &, int at) { ahead[n] = at >= 0 ? edges[at] : Edges{}; };

    float from_above = strip + lag == 0 ? 0 : -INFINITY;
    passed_right[0][lag + 1] = -INFINITY;
    each_moved(0, load);
    for (int first = 0; first < frames + width - 1; first += batch) {
      each_moved(first, [&](int n, Edges &slot, int) { slot = ahead[n]; });
      __syncthreads();
      each_moved(first + batch, load);
      Edges own[batch];
      float from_last_strip[batch];
      for (int k = 0; k < batch; k++) own[k] = staged[k][lag], from_last_strip[k] = -INFINITY;
      if (lag == 0 && strip > 0)
        for (int k = 0; k < batch; k++) {
          const int at = index_of(min(first + k, frames - 1), strip - 1);
          from_last_strip[k] = scores[at] + (reversed ? 0 : edges[at].label);
        }
#pragma unroll
      for (int k = 0; k < batch; k++) {
        const float from_left = lag > 0 ? passed_right[k % 2][lag] : from_last_strip[k];
        const Edges in = reversed ? own[k] : Edges{}, out = reversed ? Edges{} : own[k];
        const float score = log_add_exp(from_above + in.blank, from_left + in.label);
        passed_right[(k + 1) % 2][lag + 1] = score + out.label;
        staged[k][lag].blank = score;
        from_above = score + out.blank;
        __syncthreads();
      }
      each_moved(first, [&](int, Edges &slot, int at) {
        if (at >= 0) scores[at] = slot.blank;
      });
    }
  }
}

}  // namespace lattice
