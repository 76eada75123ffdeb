/* Whether a call's tensors share memory. Inline code compares their bounds, and only where those
 * meet are the elements looked at. */
#pragma once

#include "error.h"

/* The first and the last byte of a tensor. A view with gaps does not own all that lies between. */
typedef struct {
  uintptr_t low, high;
} wb_bounds;

WB_FOLDED uintptr_t wb_address_of(const wb_tensor *tensor, const void *args) {
  return tensor->role == WB_SCRATCH ? 0 : (uintptr_t)WB_FIELD(void *const, args, tensor->offset);
}

/* Of a strided tensor that is not empty. Strides are in elements. */
WB_FOLDED wb_bounds wb_bounds_of_view(uintptr_t start, uintptr_t size, int rank,
                                      const int64_t *extents, const int64_t *strides) {
  wb_bounds bounds = {start, start + size - 1};
  for (int d = 0; d < rank; d++) {
    const uintptr_t distance = (uintptr_t)strides[d] * (extents[d] - 1) * size;
    bounds.low += strides[d] < 0 ? distance : 0;
    bounds.high += strides[d] < 0 ? 0 : distance;
  }
  return bounds;
}

WB_FOLDED wb_bounds wb_bounds_of(const wb_kernel *kernel, int index, const void *args,
                                 const wb_call *call) {
  const wb_tensor *tensor = &kernel->tensors[index];
  const uintptr_t start = wb_address_of(tensor, args);
  if (!tensor->strided) return (wb_bounds){start, start + call->bytes[index] - 1};
  return wb_bounds_of_view(start, wb_sizeof(call->shapes[index].dtype), tensor->rank,
                           call->shapes[index].extents,
                           &WB_FIELD(const int64_t, args, tensor->stride_offset));
}

WB_FOLDED bool wb_bounds_meet(wb_bounds one, wb_bounds other) {
  return one.low <= other.high && other.low <= one.high;
}

/* These take tensors that are neither absent nor empty. */
wb_status wb_check_pair(const wb_kernel *kernel, int first, int second, const void *args,
                        const wb_call *call);
wb_status wb_check_own_elements(const wb_kernel *kernel, int index, const void *args,
                                const wb_call *call);
wb_status wb_check_outside_workspace(const wb_kernel *kernel, int index, const void *args,
                                     const wb_call *call, wb_bounds workspace);
