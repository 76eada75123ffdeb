// Two ways for a block to transpose its tile of x[b, m, n] into y[b, n, m].
#pragma once

namespace transposing {

// The cell with some number in a box whose rows and columns are powers of two.
struct Cell {
  int matrix, row, column;

  __device__ Cell(int number, int log_rows, int log_columns)
      : matrix(number >> (log_rows + log_columns)),
        row(number >> log_columns & ((1 << log_rows) - 1)),
        column(number & ((1 << log_columns) - 1)) {}
};

// This block's tile: the logarithms of its sides, and where it starts.
struct Tile {
  int log_b, log_m, log_n;
  int64_t matrix, row, column;

  __device__ Tile(int log_b, int log_m, int log_n, unsigned tiles_m, unsigned tiles_n)
      : log_b(log_b),
        log_m(log_m),
        log_n(log_n),
        matrix(int64_t(blockIdx.x / tiles_m / tiles_n) << log_b),
        row(int64_t(blockIdx.x % tiles_m) << log_m),
        column(int64_t(blockIdx.x / tiles_m % tiles_n) << log_n) {}
};

template <class T>
__device__ void in_registers(const T *x, T *y, int64_t b, int64_t m, int64_t n, Tile tile) {
  constexpr int side = 16 / sizeof(T);
  const Cell cell(threadIdx.x, tile.log_m, tile.log_n);
  const int64_t matrix = tile.matrix + cell.matrix;
  const int64_t row = (tile.row + cell.row) * side, column = (tile.column + cell.column) * side;
  if (matrix >= b || row >= m || column >= n) return;
  x += (matrix * m + row) * n + column;
  y += (matrix * n + column) * m + row;

  wb::vec<T, side> square[side];
#pragma unroll
  for (int i = 0; i < side; i++) square[i] = wb::load<side>(x + i * n);
#pragma unroll
  for (int j = 0; j < side; j++) {
    wb::vec<T, side> turned;
    for (int i = 0; i < side; i++) turned[i] = square[i][j];
    wb::store(y + j * m, turned);
  }
}

template <int Threads, int Size, class T>
__device__ void through_shared(const T *x, T *y, int64_t b, int64_t m, int64_t n, Tile tile) {
  // A word of padding after each row, or each round of the banks, spreads a column over them.
  constexpr int log_banks = 5;
  __shared__ uint32_t staged[Size + (Size >> log_banks)];
  const auto slot = [&](int number) -> uint32_t & {
    return staged[number + (number >> max(tile.log_n, log_banks))];
  };
  const int matrices = min(b - tile.matrix, int64_t(Size));
  const int rows = min(m - tile.row, int64_t(Size)), columns = min(n - tile.column, int64_t(Size));
  x += (tile.matrix * m + tile.row) * n + tile.column;
  y += (tile.matrix * n + tile.column) * m + tile.row;

  // A tile of several matrices has all of their rows and columns, so those products are small.
  T held[Size / Threads] = {};
#pragma unroll
  for (int k = 0; k < Size / Threads; k++) {
    const Cell from(k * Threads + threadIdx.x, tile.log_m, tile.log_n);
    if (from.matrix < matrices && from.row < rows && from.column < columns)
      held[k] = x[unsigned(from.matrix * rows + from.row) * n + from.column];
  }
#pragma unroll
  for (int k = 0; k < Size / Threads; k++) slot(k * Threads + threadIdx.x) = held[k];
  __syncthreads();
#pragma unroll 4
  for (int k = 0; k < Size / Threads; k++) {
    const Cell to(k * Threads + threadIdx.x, tile.log_n, tile.log_m);
    const int number = (((to.matrix << tile.log_m) + to.column) << tile.log_n) + to.row;
    if (to.matrix < matrices && to.row < columns && to.column < rows)
      y[unsigned(to.matrix * columns + to.row) * m + to.column] = slot(number);
  }
}

}  // namespace transposing
