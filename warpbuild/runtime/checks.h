/* What is checked before a launch. Each failure names the argument or the limit. */
#pragma once

#include <inttypes.h>

#include "backend.h"
#include "cuda_backend.h"
#include "hip_backend.h"
#include "overlap.h"
#include "refusals.h"
#include "scalars.h"

WB_FOLDED wb_status wb_check_rules(const wb_kernel *kernel, const void *args, const wb_call *call) {
  return call->fault ? wb_report_fault(kernel, args, call) : WB_OK;
}

/* Adds to call->choices. */
WB_FOLDED wb_status wb_check_choices(const wb_kernel *kernel, const void *args, wb_call *call) {
  for (const wb_axis *axis = kernel->axes; axis < kernel->axes + kernel->axis_count; axis++) {
    const wb_dtype held_as = axis->scalar_dtype ? axis->scalar_dtype : WB_I32;
    const int64_t value = wb_read_integer(args, axis->offset, held_as);
    int index = 0;
    while (index < axis->count && axis->values[index] != value) index++;
    if (index == axis->count && !axis->scalar_dtype) return wb_refuse_dtype(axis, value);
    call->choices |= (uint64_t)1 << (axis->first_bit + index);
  }
  return WB_OK;
}

/* Sets call->bytes, for either the scratch tensors or the others. */
WB_FOLDED wb_status wb_check_sizes(const wb_kernel *kernel, bool scratch, wb_call *call) {
  const wb_tensor *tensor = kernel->tensors;
  for (int i = 0, count = kernel->tensor_count; i < count; i++, tensor++) {
    if ((tensor->role == WB_SCRATCH) != scratch) continue;
    int64_t bytes = wb_sizeof(call->shapes[i].dtype);
    bool overflow = false, empty = false;
    for (int d = 0; d < tensor->rank; d++) {
      const int64_t extent = call->shapes[i].extents[d];
      if (extent < 0)
        return wb_fail(WB_INVALID_ARGUMENT, "'%s' would have a negative size: %s is %" PRId64,
                       tensor->name, tensor->shape[d].text, extent);
      overflow |= __builtin_mul_overflow(bytes, extent, &bytes);
      empty |= extent == 0;
    }
    /* The margin lets the sizes of all scratch be added up. */
    if (!empty && (overflow || bytes > INT64_MAX / (2 * WB_MAX_ITEMS)))
      return wb_fail(WB_INVALID_ARGUMENT, "'%s' would be larger than any memory", tensor->name);
    call->bytes[i] = bytes;
  }
  return WB_OK;
}

/* The part of the workspace that the call uses. One that is too small is refused later. */
WB_FOLDED wb_status wb_check_workspace(const wb_kernel *kernel, int index, const void *args,
                                       const wb_call *call, wb_bounds tensor) {
  const uintptr_t start = (uintptr_t)WB_FIELD(void *const, args, kernel->workspace_offset);
  const size_t size = WB_FIELD(const size_t, args, kernel->workspace_offset + sizeof(void *));
  const wb_bounds used = {start, start + call->workspace_bytes - 1};
  if (!call->workspace_bytes || size < call->workspace_bytes || !wb_bounds_meet(tensor, used))
    return WB_OK;
  return wb_check_outside_workspace(kernel, index, args, call, used);
}

WB_FOLDED wb_status wb_check_pointers(const wb_kernel *kernel, const void *args,
                                      const wb_call *call) {
  wb_bounds bounds[WB_MAX_ITEMS];
  const wb_tensor *tensor = kernel->tensors;
  for (int i = 0, count = kernel->tensor_count; i < count; i++, tensor++) {
    bounds[i] = (wb_bounds){UINTPTR_MAX, 0}; /* these meet no others */
    if (tensor->role == WB_SCRATCH || !call->bytes[i]) continue;
    const uintptr_t address = wb_address_of(tensor, args);
    const int64_t size = wb_sizeof(call->shapes[i].dtype);
    if (!address && tensor->optional && !WB_FIELD(const bool, args, tensor->given_offset)) continue;
    if (!address) return wb_fail(WB_INVALID_ARGUMENT, "'%s' is null, but not empty", tensor->name);
    if (address & (size - 1))
      return wb_fail(WB_INVALID_ARGUMENT, "'%s' is at %p; expected a multiple of %d", tensor->name,
                     (void *)address, (int)size);

    bounds[i] = wb_bounds_of(kernel, i, args, call);
    const bool written = tensor->role != WB_IN;
    if (written && tensor->strided) WB_TRY(wb_check_own_elements(kernel, i, args, call));
    for (int j = 0; j < i; j++)
      if ((written || kernel->tensors[j].role != WB_IN) && wb_bounds_meet(bounds[j], bounds[i]))
        WB_TRY(wb_check_pair(kernel, j, i, args, call));
    if (kernel->workspace_offset != WB_NONE)
      WB_TRY(wb_check_workspace(kernel, i, args, call, bounds[i]));
  }
  return WB_OK;
}

WB_FOLDED wb_status wb_check_geometry(const wb_call *call, const char *step,
                                      const wb_geometry *geometry, const wb_function *function) {
  const wb_vendor vendor = call->target->real_vendor;
  const wb_backend *backend = vendor == WB_VENDOR_NVIDIA ? &wb_cuda_backend
                              : vendor == WB_VENDOR_AMD  ? &wb_hip_backend
                                                         : call->device->backend;
  const int64_t *grid = geometry->grid, *block = geometry->block;
  for (int axis = 0; axis < 3; axis++) {
    const int64_t most_blocks = WB_MAX_BLOCKS[axis];
    const int64_t most_threads = axis == 2 ? backend->max_block_depth : WB_MAX_THREADS;
    if (grid[axis] < 0 || grid[axis] > most_blocks)
      return wb_refuse_geometry(call, step, "grid", axis, grid[axis], 0, most_blocks);
    if (block[axis] < 1 || block[axis] > most_threads)
      return wb_refuse_geometry(call, step, "block", axis, block[axis], 1, most_threads);
    if (backend->counts_threads_in_32_bits && grid[axis] * block[axis] > UINT32_MAX)
      return wb_refuse_geometry(call, step, "(grid * block)", axis, grid[axis] * block[axis], 0,
                                UINT32_MAX);
  }
  const int64_t threads = block[0] * block[1] * block[2];
  if (threads > geometry->max_threads)
    return wb_refuse_geometry(call, step, "the block's number of threads (see max_threads)",
                              WB_NONE, threads, 1, geometry->max_threads);
  const int64_t room = call->max_shared_bytes - function->static_shared_bytes;
  if (geometry->shared_bytes < 0 || geometry->shared_bytes > room)
    return wb_refuse_geometry(call, step, "dynamic shared memory, in bytes,", WB_NONE,
                              geometry->shared_bytes, 0, room);
  if ((uint64_t)geometry->repeats > WB_MAX_REPEATS)
    return wb_refuse_geometry(call, step, "`repeat`", WB_NONE, geometry->repeats, 0,
                              WB_MAX_REPEATS);
  return WB_OK;
}
