#pragma once

#include "record.cuh"

struct Odd {
  uint8_t bytes[7];
};

// With no `width`, the operations take their default.
template <class... Width>
__device__ void record_grouped(Record<int64_t> &record, int v, int distance, Width... width) {
  record(wb::shfl(v, distance, width...), wb::shfl_up(v, distance, width...));
  record(wb::shfl_down(v, distance, width...), wb::shfl_xor(v, distance, width...));
  record(__shfl(v, distance, width...), __shfl_up(v, distance, width...));
  record(__shfl_down(v, distance, width...), __shfl_xor(v, distance, width...));
  record(wb::shfl_xor(v * 0x100000001, distance, width...));
  record(wb::shfl_xor(v + 0.5, distance, width...) * 2);
  record(float(wb::shfl_xor(wb::f16(v), distance, width...)));
  record(wb::shfl_xor(Odd{{1, 2, 3, 4, 5, 6, uint8_t(v)}}, distance, width...).bytes[6]);

  record(wb::ballot(v % 3 == 0, width...));
  record(wb::any(v % 16 == 0, width...), wb::all(v % 16 != 0, width...));

  const int largest = wb::warp_max(v, width...);
  record(wb::warp_sum(v, width...), largest, wb::warp_min(v, width...));
  record(wb::warp_sum(float(v), width...), wb::warp_min(double(v), width...));
  record(wb::warp_max(v % 2 && v != largest ? NAN : float(v), width...));
  record(float(wb::warp_max(wb::f16(v), width...)));
  record(wb::warp_reduce(v, [](int a, int b) { return a ^ b; }, width...));

  record(wb::warp_scan(v, wb::plus(), width...));
  record(wb::warp_exclusive_scan(v, wb::maximum(), -5000, width...));
  record(wb::warp_scan(Affine{3, uint32_t(v)}, Compose(), width...).offset);
}

__device__ inline void record_whole_warp(Record<int64_t> &record, int v) {
  record(__shfl_sync(wb::full_mask, v, warpSize - 1), __shfl_up_sync(wb::full_mask, v, 3, 16));
  record(__shfl_down_sync(~0ull, v, 5), __shfl_xor_sync(wb::full_mask, v, 8, 8));

  auto votes = __ballot(v % 3 == 0);
  record(votes, __ballot_sync(wb::full_mask, v % 3 == 0));
  record(wb::popcount(votes & wb::lanes_below(wb::lane_id())));
  record(wb::lowest_lane(votes), wb::highest_lane(votes), votes >> wb::lane_id() & 1);
  votes &= votes - 1;
  record(wb::lowest_lane(votes), wb::lowest_lane(0), wb::highest_lane(0));
  record(__any(v % 64 == 0), __all(v % 64 != 0));
  record(__any_sync(wb::full_mask, v % 64 == 0), __all_sync(wb::full_mask, v % 64 != 0));

  __shared__ int exchange[256];
  exchange[thread_number()] = v;
  __syncwarp();
  record(exchange[thread_number() ^ (warpSize - 1)]);
}

// A width of 0 stands for the default.
__device__ inline void record_warp_operations(const int *x, int distance, int width,
                                              int64_t *grouped, int64_t *whole) {
  const int thread = thread_number();
  Record<int64_t> first{grouped + thread * 26}, second{whole + thread * 18};
  if (width)
    record_grouped(first, x[thread], distance, width);
  else
    record_grouped(first, x[thread], distance);
  record_whole_warp(second, x[thread]);
}
