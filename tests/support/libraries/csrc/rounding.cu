#include "row.cuh"

#define DIRECTION(mode)                                                                    \
  row.add(__fadd_##mode(a, b), __fsub_##mode(a, b), __fmul_##mode(a, b));                  \
  row.add(__fmaf_##mode(a, b, c), __fdiv_##mode(a, b), __frcp_##mode(b));                  \
  row.add(__fsqrt_##mode(fabsf(a)), __double2float_##mode(double(a) * c));                 \
  row.add(__int2float_##mode(__float_as_int(a)), __uint2float_##mode(__float_as_uint(a)))

__global__ void directed(const float *x, float *table) {
  Row row(table, 30);
  const float a = x[3 * threadIdx.x], b = x[3 * threadIdx.x + 1], c = x[3 * threadIdx.x + 2];
  DIRECTION(rz);
  DIRECTION(ru);
  DIRECTION(rd);
}
