#include <cub/cub.cuh>

#include "row.cuh"

constexpr int kThreads = 96, kItems = 2, kValid = 101;

struct RunningTotal {
  int total;
  __device__ int operator()(int block_total) {
    const int before = total;
    total += block_total;
    return before;
  }
};

template <class Collective>
__device__ Collective fresh() {
  __shared__ typename Collective::TempStorage storage;
  __syncthreads();
  return Collective(storage);
}

__global__ void block_movement(const int *x, int *stored, int64_t *table) {
  Row row(table, 12);
  int items[kItems], out[kItems];
  fresh<cub::BlockLoad<int, kThreads, kItems, cub::BLOCK_LOAD_STRIPED>>().Load(x, items);
  row.add(items[0], items[1]);
  fresh<cub::BlockLoad<int, kThreads, kItems, cub::BLOCK_LOAD_WARP_TRANSPOSE>>().Load(x, items,
                                                                                      kValid, -7);
  row.add(items[0], items[1]);
  fresh<cub::BlockLoad<int, kThreads, kItems>>().Load(x, items);
  fresh<cub::BlockStore<int, kThreads, kItems, cub::BLOCK_STORE_TRANSPOSE>>().Store(stored, items,
                                                                                    kValid);
  fresh<cub::BlockLoad<int, kThreads, kItems, cub::BLOCK_LOAD_VECTORIZE>>().Load(x, items);
  using Exchange = cub::BlockExchange<int, kThreads, kItems>;
  fresh<Exchange>().BlockedToStriped(items, out);
  row.add(out[0], out[1]);
  fresh<Exchange>().StripedToBlocked(out, out);
  row.add(out[0], out[1]);
  int ranks[] = {int(191 - 2 * threadIdx.x), int(190 - 2 * threadIdx.x)};
  fresh<Exchange>().ScatterToBlocked(items, out, ranks);
  row.add(out[0], out[1]);
  fresh<Exchange>().ScatterToStriped(items, out, ranks);
  row.add(out[0], out[1]);
}

__global__ void block_scans(const int *x, int64_t *table, int64_t *totals) {
  Row row(table, 11);
  const int own = x[threadIdx.x];
  int items[] = {x[2 * threadIdx.x], x[2 * threadIdx.x + 1]}, out[kItems], one, total;
  using Reduce = cub::BlockReduce<int, kThreads>;
  using Pair = cub::KeyValuePair<int, int>;
  const Affine step{3, unsigned(own)};
  const int64_t reduced[] = {
      fresh<Reduce>().Sum(own),
      fresh<Reduce>().Sum(items),
      fresh<Reduce>().Reduce(own, cub::Max(), 70),
      fresh<cub::BlockReduce<Affine, kThreads>>().Reduce(step, Compose()).offset,
      fresh<cub::BlockReduce<Pair, kThreads>>()
          .Reduce(Pair(threadIdx.x, own / 100), cub::ArgMax())
          .key,
  };
  if (threadIdx.x == 0) memcpy(totals, reduced, sizeof reduced);

  using Scan = cub::BlockScan<int, kThreads>;
  fresh<Scan>().InclusiveSum(own, one);
  row.add(one);
  fresh<Scan>().ExclusiveSum(items, out, total);
  row.add(out[0], out[1], total);
  fresh<Scan>().ExclusiveScan(own, one, 500, cub::Max(), total);
  row.add(one, total);
  RunningTotal running{1000};
  fresh<Scan>().InclusiveScan(items, out, cub::Sum(), running);
  row.add(out[0], out[1]);
  fresh<Scan>().ExclusiveSum(own, one, running);
  row.add(one);
  Affine steps[] = {{3, unsigned(items[0])}, {3, unsigned(items[1])}};
  fresh<cub::BlockScan<Affine, kThreads, cub::BLOCK_SCAN_WARP_SCANS>>().InclusiveScan(steps, steps,
                                                                                      Compose());
  row.add(steps[0].offset, steps[1].offset);
}

__global__ void block_sorts(const int *x, int64_t *table) {
  Row row(table, 8);
  const int first = 2 * threadIdx.x;
  float keys[] = {float(x[first] / 64), float(x[first + 1] / 64)};
  int places[] = {first, first + 1};
  fresh<cub::BlockRadixSort<float, kThreads, kItems, int>>().SortDescending(keys, places);
  row.add(keys[0], keys[1], places[0], places[1]);
  short shorts[] = {short(x[first]), short(x[first + 1])};
  fresh<cub::BlockRadixSort<short, kThreads, kItems>>().SortBlockedToStriped(shorts);
  row.add(shorts[0], shorts[1]);
  unsigned bits[] = {unsigned(x[first]), unsigned(x[first + 1])};
  fresh<cub::BlockRadixSort<unsigned, kThreads, kItems>>().Sort(bits, 2, 5);
  row.add(int(bits[0]), int(bits[1]));
}

template <class Collective, int Lanes>
__device__ Collective of_this_warp() {
  __shared__ typename Collective::TempStorage storage[128 / Lanes];
  __syncthreads();
  return Collective(storage[threadIdx.x / Lanes]);
}

template <int Lanes>
__global__ void warp_collectives(const int *x, int *stored, int64_t *table) {
  Row row(table, 9);
  const int own = x[threadIdx.x], tile = threadIdx.x / Lanes * Lanes * kItems;
  const bool is_first = threadIdx.x % Lanes == 0;
  int items[kItems], one, total;
  using Reduce = cub::WarpReduce<int, Lanes>;
  row.add(is_first * of_this_warp<Reduce, Lanes>().Sum(own));
  row.add(is_first * of_this_warp<Reduce, Lanes>().Reduce(own, cub::Min(), 5));
  using Scan = cub::WarpScan<int, Lanes>;
  of_this_warp<Scan, Lanes>().InclusiveSum(own, one, total);
  row.add(one, total);
  of_this_warp<Scan, Lanes>().ExclusiveScan(own, one, -2000, cub::Max());
  row.add(one);
  of_this_warp<cub::WarpLoad<int, kItems, cub::WARP_LOAD_STRIPED, Lanes>, Lanes>().Load(x + tile,
                                                                                        items);
  row.add(items[0], items[1]);
  of_this_warp<cub::WarpExchange<int, kItems, Lanes>, Lanes>().StripedToBlocked(items, items);
  row.add(items[0], items[1]);
  of_this_warp<cub::WarpStore<int, kItems, cub::WARP_STORE_TRANSPOSE, Lanes>, Lanes>().Store(
      stored + tile, items);
}
