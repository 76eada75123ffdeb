// Ways to transpose x[b, m, n] into y[b, n, m]. For those that take a tile, `x` and `y` point to
// its start.
#pragma once

namespace transposing {

// A place in a tile, or a size.
struct Cell {
  int matrix, row, column;

  // Counting row by row through matrices whose sides are powers of two.
  static __device__ Cell numbered(int number, int log_rows, int log_columns) {
    const int row = number >> log_columns;
    return {row >> log_rows, row & ((1 << log_rows) - 1), number & ((1 << log_columns) - 1)};
  }
  __device__ Cell turned() const { return {matrix, column, row}; }
};

// This block's tile. Its cells are squares, of `side` elements a side.
struct Tile {
  int64_t m, n;
  int side;
  Cell log_sides;
  Cell left;  // its size, less what lies outside the tensor
  int64_t x_start, y_start;

  __device__ Tile(int64_t b, int64_t m, int64_t n, int side, Cell log_sides, unsigned tiles_m,
                  unsigned tiles_n)
      : m(m), n(n), side(side), log_sides(log_sides) {
    const int64_t matrix = int64_t(blockIdx.x / tiles_m / tiles_n) << log_sides.matrix;
    const int64_t row = int64_t(blockIdx.x % tiles_m) << log_sides.row;
    const int64_t column = int64_t(blockIdx.x / tiles_m % tiles_n) << log_sides.column;
    left = {int(min(b - matrix, 1 << log_sides.matrix)),
            int(min(m / side - row, 1 << log_sides.row)),
            int(min(n / side - column, 1 << log_sides.column))};
    x_start = (matrix * m + row * side) * n + column * side;
    y_start = (matrix * n + column * side) * m + row * side;
  }

  __device__ int64_t in_x(Cell at) const {
    return (at.matrix * m + at.row * side) * n + at.column * side;
  }
  __device__ int64_t in_y(Cell at) const {
    return (at.matrix * n + at.column * side) * m + at.row * side;
  }
};

template <int Side, class T>
__device__ void in_registers(const T *x, T *y, const Tile &tile) {
  // Lanes run along the rows of y, as scattered writes cost more than scattered reads.
  const Cell cell = Cell::numbered(threadIdx.x, tile.log_sides.column, tile.log_sides.row).turned();
  if (cell.matrix >= tile.left.matrix || cell.row >= tile.left.row ||
      cell.column >= tile.left.column)
    return;
  x += tile.in_x(cell);
  y += tile.in_y(cell);

  wb::vec<T, Side> square[Side];
#pragma unroll
  for (int i = 0; i < Side; i++) square[i] = wb::load<Side>(x + i * tile.n);
#pragma unroll
  for (int j = 0; j < Side; j++) {
    wb::vec<T, Side> turned;
    for (int i = 0; i < Side; i++) turned[i] = square[i][j];
    wb::store(y + j * tile.m, turned);
  }
}

// For whole tensors, of M rows that are whole vectors. Stores go by way of `staged`, which has
// room for M vectors a thread, since a thread's own are not next to its neighbour's.
template <int M, int Threads, class T>
__device__ void weave(const T *x, T *y, int64_t b, int64_t n, T *staged) {
  constexpr int width = 16 / sizeof(T), run = Threads * width;
#pragma unroll 1
  for (int64_t start = int64_t(blockIdx.x) * run; start < b * n;
       start += int64_t(gridDim.x) * run) {
    const int own = threadIdx.x * width, count = min(b * n - start, run);
    if (own < count) {
      const T *from = x + start + own + uint64_t(start + own) / uint64_t(n) * (M - 1) * n;
      wb::vec<T, width> rows[M], woven;
#pragma unroll
      for (int row = 0; row < M; row++) rows[row] = wb::load<width>(from + row * n);
#pragma unroll
      for (int first = 0; first < M * width; first += width) {
        for (int k = 0; k < width; k++) woven[k] = rows[(first + k) % M][(first + k) / M];
        wb::store(staged + own * M + first, woven);
      }
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < M; i++)
      if (const int at = i * run + own; at < count * M)
        wb::store(y + start * M + at, wb::load<width>(staged + at));
    __syncthreads();
  }
}

// The cells of a tile that one thread takes: `count` of them, evenly spaced. The block covers whole
// matrices at a time if they are small, else whole rows, and else a part of every row.
template <int Threads>
struct Walk {
  Cell first, step;
  int count;

  // `left` is how much of the tensor there is from the tile's start.
  __device__ Walk(Cell log_sides, Cell left) {
    const bool wide = 1 << log_sides.column > Threads;
    const int log_across = wide ? 31 - __clz(Threads) - log_sides.row : log_sides.column;
    first = Cell::numbered(threadIdx.x, log_sides.row, log_across);
    step = wide ? Cell{0, 0, 1 << log_across} : Cell::numbered(Threads, log_sides.row, log_across);
    const Cell own{left.matrix - first.matrix, left.row - first.row, left.column - first.column};
    const int ahead = wide ? own.column : step.row ? own.row : own.matrix;
    const int log_step = 31 - __clz(step.matrix + step.row + step.column);
    count = min(own.matrix, min(own.row, own.column)) > 0 ? ((ahead - 1) >> log_step) + 1 : 0;
  }
};

template <int Threads, int Size, class T>
__device__ void through_shared(const T *x, T *y, const Tile &tile) {
  // A word of padding after each row, or each round of the banks, spreads a column over them.
  constexpr int log_banks = 5, most = Size / Threads;
  __shared__ uint32_t staged[Size + (Size >> log_banks)];
  const Cell log_sides = tile.log_sides;
  const auto slot = [&](Cell cell) {
    const int number =
        (((cell.matrix << log_sides.row) + cell.row) << log_sides.column) + cell.column;
    return number + (number >> max(log_sides.column, log_banks));
  };

  const Walk<Threads> in(log_sides, tile.left);
  x += tile.in_x(in.first);
  T held[most] = {};
#pragma unroll
  for (int k = 0; k < most; k++, x += tile.in_x(in.step))
    if (k < in.count) held[k] = *x;
#pragma unroll
  for (int k = 0; k < most; k++)
    if (k < in.count) staged[slot(in.first) + k * slot(in.step)] = held[k];
  __syncthreads();

  const Walk<Threads> out(log_sides.turned(), tile.left.turned());
  const Cell first = out.first.turned(), step = out.step.turned();
  y += tile.in_y(first);
#pragma unroll 4
  for (int k = 0; k < out.count; k++, y += tile.in_y(step))
    *y = staged[slot(first) + k * slot(step)];
}

}  // namespace transposing
