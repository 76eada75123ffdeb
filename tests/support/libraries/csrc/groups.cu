#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "row.cuh"

namespace cg = cooperative_groups;

template <int Size>
__global__ void tiles(const int *x, int64_t *table) {
  Row row(table, 17);
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<Size> tile = cg::tiled_partition<Size>(block);
  const int own = x[block.thread_rank()];
  __shared__ int shared[128];
  shared[block.thread_rank()] = own;
  block.sync();
  row.add(shared[block.size() - 1 - cg::this_grid().thread_rank()]);
  row.add(tile.thread_rank(), tile.meta_group_rank(), tile.meta_group_size());
  row.add(tile.shfl(own, 3), tile.shfl_up(own, 1), tile.shfl_down(own, 2), tile.shfl_xor(own, 5));
  row.add(tile.ballot(own > 0), tile.any(own > 900), tile.all(own > -900), tile.match_any(own & 3));
  row.add(cg::reduce(tile, own, cg::plus<int>()), cg::reduce(tile, own, cg::greater<int>()));
  row.add(cg::inclusive_scan(tile, own), cg::exclusive_scan(tile, own));
  row.add(cg::tiled_partition<4>(tile).meta_group_rank());
}
