// Short rows that lanes cannot share evenly. A block moves a run of them through shared memory as
// vectors, and there each thread takes whole rows.
#pragma once

#include <wb/async_copy.h>

#include "rowwise.cuh"

namespace packed_rows {

// `row` is of the first input, and is overwritten. That of a second is `pitch` further on.
template <class Op, int Most, class T>
__device__ __forceinline__ void map_row(T *row, int pitch, int cols) {
  constexpr int width = wide::full_width<T>;
  // By the element, such rows would fall on the same few banks.
  const bool is_vectors = Most >= 3 * width && cols % width == 0;
  wide::Floats<Most> values[Op::inputs];
#pragma unroll
  for (int n = 0; n < Op::inputs; n++) {
    if (is_vectors) {
#pragma unroll
      for (int k = 0; k < Most; k++) values[n][k] = Op::padding;
#pragma unroll
      for (int first = 0; first + width <= Most; first += width) {
        if (first >= cols) continue;
        const auto vector = wide::load<width>(row + n * pitch + first);
        for (int k = 0; k < width; k++) values[n][first + k] = vector[k];
      }
    } else {
#pragma unroll
      for (int k = 0; k < Most; k++) values[n][k] = k < cols ? row[n * pitch + k] : T(Op::padding);
    }
  }
  Op op;
  const auto &last = values[Op::inputs - 1];
  if constexpr (Op::reduced == 1)
    op.add(values[0]);
  else
    op.add(values[0], last);
  wide::Floats<Most> results;
  if constexpr (Op::inputs == 1)
    results = op.mapping()(rowwise::Columns<Most, false>{}, values[0]);
  else
    results = op.mapping()(rowwise::Columns<Most, false>{}, values[0], last);
  if (is_vectors) {
#pragma unroll
    for (int first = 0; first + width <= Most; first += width) {
      if (first >= cols) continue;
      wide::Floats<width> vector;
      for (int k = 0; k < width; k++) vector[k] = results[first + k];
      wide::store(row + first, vector);
    }
  } else {
#pragma unroll
    for (int k = 0; k < Most; k++)
      if (k < cols) row[k] = T(results[k]);
  }
}

// Op is as in softmax.cuh. The tensors are aligned to 16 bytes, and so is each run of `tile_rows`.
template <class Op, int Most, int Threads, class T>
__device__ __forceinline__ void map(const T *const (&inputs)[Op::inputs], T *out, int64_t rows,
                                    int cols, int tile_rows) {
  constexpr int width = wide::full_width<T>;
  extern __shared__ wb::vec<uint32_t, 4> packed_tiles[];
  T *const tile = reinterpret_cast<T *>(packed_tiles);
  const int pitch = tile_rows * cols;
#pragma unroll 1
  for (int64_t top = int64_t(blockIdx.x) * tile_rows; top < rows;
       top += int64_t(gridDim.x) * tile_rows) {
    const int count = min(rows - top, tile_rows), size = count * cols;
    const int loose = (size & -width) + threadIdx.x;  // an element after the last vector
    for (int n = 0; n < Op::inputs; n++) {
      const T *from = inputs[n] + top * cols;
#pragma unroll 1
      for (int i = threadIdx.x * width; i + width <= size; i += Threads * width)
        wb::copy_async<width>(tile + n * pitch + i, from + i);
      if (loose < size) tile[n * pitch + loose] = from[loose];
    }
    wb::commit_copies();
    wb::wait_copies();
    __syncthreads();
#pragma unroll 1
    for (int r = threadIdx.x; r < count; r += Threads)
      map_row<Op, Most>(tile + r * cols, pitch, cols);
    __syncthreads();
    // A thread stores the places that it will fill again, so no barrier need follow.
    T *const to = out + top * cols;
#pragma unroll 1
    for (int i = threadIdx.x * width; i + width <= size; i += Threads * width)
      wb::store(to + i, wb::load<width>(tile + i));
    if (loose < size) to[loose] = tile[loose];
  }
}

}  // namespace packed_rows
