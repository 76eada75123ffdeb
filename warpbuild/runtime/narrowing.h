/* What generated code needs to check that a call fits the integers of its kernel's code.
 * It computes in doubles, which never wrap and are exact far beyond 32 bits. */
#pragma once

#include "overlap.h"
#include "refusals.h"

/* A packed tensor of this many bytes has half as many bits as an `int` can count. */
enum { WB_LARGE = 1 << 27 };

static inline double wb_least(double a, double b) { return a < b ? a : b; }
static inline double wb_greatest(double a, double b) { return a > b ? a : b; }

static inline double wb_quotient(double a, double b) {
  const double quotient = b ? a / b : 0;
  return __builtin_fabs(quotient) < 0x1p62 ? (double)(int64_t)quotient : quotient;
}

/* The elements from a tensor's first to its last, with the gaps of a view. */
WB_FOLDED double wb_span(const wb_kernel *kernel, int index, const void *args,
                         const wb_call *call) {
  if (!call->bytes[index]) return 0;
  const wb_bounds bounds = wb_bounds_of(kernel, index, args, call);
  return (bounds.high - bounds.low + 1) / wb_sizeof(call->shapes[index].dtype);
}

/* Whether an index that differs by thread could come near the end of 32 bits. */
WB_FOLDED bool wb_is_large(const wb_kernel *kernel, const void *args, const wb_call *call,
                           const wb_geometry *launch) {
  bool is_large = false;
  for (int i = 0; i < kernel->tensor_count; i++) {
    is_large |= call->bytes[i] >= WB_LARGE;
    is_large |= kernel->tensors[i].strided && wb_span(kernel, i, args, call) >= WB_LARGE;
  }
  const int64_t *grid = launch->grid, *block = launch->block;
  const double blocks = (double)grid[0] * (grid[1] * grid[2]);
  return is_large || blocks * (block[0] * block[1] * block[2]) >= WB_LARGE;
}

/* A negative value passes for an unsigned integer, since the code may mean it to wrap. */
WB_FOLDED wb_status wb_must_fit(const wb_kernel *kernel, const void *args, double value,
                                const wb_narrowing *narrowing) {
  const double half = (double)((int64_t)1 << (narrowing->bits - 1));
  if (value >= -half && value < (narrowing->is_signed ? half : 2 * half)) return WB_OK;
  return wb_refuse_narrowing(kernel, args, value, narrowing);
}
