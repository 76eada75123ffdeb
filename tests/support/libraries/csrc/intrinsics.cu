#include <algorithm>
#include <array>
#include <cuda/std/array>
#include <thrust/tuple.h>
#include <tuple>
#include <utility>

#include "row.cuh"

__constant__ int kSquares[8] = {0, 1, 4, 9, 16, 25, 36, 49};

#define ORDERS(kind, n)                                                          \
  __v##kind##eq##n(a, b), __v##kind##ne##n(a, b), __v##kind##lts##n(a, b),       \
      __v##kind##ltu##n(a, b), __v##kind##les##n(a, b), __v##kind##leu##n(a, b), \
      __v##kind##gts##n(a, b), __v##kind##gtu##n(a, b), __v##kind##ges##n(a, b), \
      __v##kind##geu##n(a, b)
#define PACKED(n)                                                                          \
  row.add(__vadd##n(a, b), __vsub##n(a, b), __vaddss##n(a, b), __vaddus##n(a, b),          \
          __vsubss##n(a, b));                                                              \
  row.add(__vsubus##n(a, b), __vmaxs##n(a, b), __vmaxu##n(a, b), __vmins##n(a, b),         \
          __vminu##n(a, b));                                                               \
  row.add(__vabsdiffs##n(a, b), __vabsdiffu##n(a, b), __vavgs##n(a, b), __vavgu##n(a, b)); \
  row.add(__vneg##n(a), __vnegss##n(a), __vabs##n(a), __vabsss##n(a), __vsads##n(a, b),    \
          __vsadu##n(a, b));                                                               \
  row.add(ORDERS(cmp, n), ORDERS(set, n))

__global__ void packed(const int *x, int64_t *table) {
  Row row(table, 84);
  const unsigned a = __ldcs(x + 2 * threadIdx.x), b = __ldcg(x + 2 * threadIdx.x + 1);
  PACKED(4);
  PACKED(2);
  row.add(__dp4a(int(a), int(b), 7), __dp4a(a, b, 7u));
  row.add(__dp2a_lo(int(a), int(b), 7), __dp2a_hi(int(a), int(b), 7));
}

__global__ void lanes(const int *x, int *totals, int64_t *table) {
  Row row(table, 9);
  const int own = __ldca(x + threadIdx.x);
  int all_match;
  row.add(__match_any_sync(0xffffffff, own & 3));
  row.add(__match_all_sync(0xffffffff, threadIdx.x < 40, &all_match));
  row.add(all_match, __reduce_add_sync(0xffffffff, own), __reduce_max_sync(0xffffffff, own));
  row.add(__reduce_xor_sync(0xffffffff, unsigned(own)));
  const unsigned odd = __ballot_sync(0xffffffff, own & 1);
  row.add(own & 1 ? __reduce_min_sync(odd, own) : 0, kSquares[own & 7], __ldcv(x));
  atomicAdd_block(totals, own);
  atomicMax_system(totals + 1, own);
  atomicCAS_system(totals + 2, 0, 5);
  if (threadIdx.x == 0) __stcs(totals + 3, own);
}

__device__ std::pair<int, int> ordered(int a, int b) { return {std::min(a, b), std::max(a, b)}; }

__global__ void standard(const int *x, int64_t *table) {
  Row row(table, 11);
  const int a = x[2 * threadIdx.x], b = x[2 * threadIdx.x + 1];
  std::pair<int, int> pair;
  pair = ordered(a, b);
  const auto [low, high] = pair;
  const std::tuple<int, float> tuple = std::make_tuple(a, 0.5f * b);
  const std::array<int, 3> array{a, b, 7};
  int sum = 0;
  for (int value : array) sum += value;
  for (int value : {a, b}) sum += value;
  const cuda::std::array<int, 2> other{b, a};
  row.add(low, high, std::clamp(a, -100, 100), std::max({a, b, 0}), 2 * std::get<1>(tuple), sum);
  row.add(other[1], cuda::std::min(a, b));
  int first, second;
  thrust::tie(first, second) = thrust::make_tuple(b, a);
  const thrust::pair<int, int> both = thrust::make_pair(first, second);
  row.add(first, both.second, thrust::get<1>(thrust::tuple<float, int>(0.5f, b)));
}
