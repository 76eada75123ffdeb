// One launch serves many items of a kernel's lists. The host lays their grids end to end along x,
// and each block looks up its item in a table that is passed by value: see runtime/items.c.
#pragma once

#include <wb/barriers.h>

#ifdef WB_NVIDIA
#define WB_TABLE const __grid_constant__  // or indexing it would copy it for each thread
#else
#define WB_TABLE const
#endif

// In shared memory, so that every function sees them, and not only the body.
__shared__ uint3 wb_item_block_index, wb_item_grid_size;

namespace wb::detail {

// The number of items, then a row for each: the block at which it ends, and its parameters.
struct item_table {
  int64_t words[WB_ITEM_TABLE_WORDS];
};

template <int Parameters>
struct item {
  int64_t words[Parameters];

  WB_INLINE explicit item(const item_table &table) {
    constexpr int row = 1 + Parameters;
    int low = 0;
    for (int high = int(table.words[0]) - 1; low < high;) {
      const int middle = (low + high) / 2;
      if (blockIdx.x < unsigned(table.words[1 + middle * row]))
        high = middle;
      else
        low = middle + 1;
    }
#pragma unroll
    for (int i = 0; i < Parameters; i++) words[i] = table.words[2 + low * row + i];
    if (threadIdx.x + threadIdx.y + threadIdx.z == 0) {
      const unsigned first = low ? table.words[1 + (low - 1) * row] : 0;
      wb_item_block_index = {blockIdx.x - first, blockIdx.y, blockIdx.z};
      wb_item_grid_size = {unsigned(table.words[1 + low * row]) - first, gridDim.y, gridDim.z};
    }
    __syncthreads();
  }
};

}  // namespace wb::detail

#define blockIdx wb_item_block_index
#define gridDim wb_item_grid_size
