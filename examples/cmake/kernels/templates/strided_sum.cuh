#pragma once

// This lane's share of a row.
__device__ inline float strided_sum(const float *row, int64_t length) {
  float sum = 0;
  for (int64_t i = wb::lane_id(); i < length; i += wb::warp_size) sum += row[i];
  return sum;
}
