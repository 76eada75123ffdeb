#include "checks.h"

#include <inttypes.h>

#include "error.h"

int64_t wb_read_integer(const void *args, int offset, wb_dtype dtype) {
  switch (dtype) {
    case WB_BOOL:
    case WB_U8: return WB_FIELD(const uint8_t, args, offset);
    case WB_I8: return WB_FIELD(const int8_t, args, offset);
    case WB_I16: return WB_FIELD(const int16_t, args, offset);
    case WB_I32: return WB_FIELD(const int32_t, args, offset);
    case WB_U32: return WB_FIELD(const uint32_t, args, offset);
    default: return WB_FIELD(const int64_t, args, offset);
  }
}

void wb_append_arguments(const wb_kernel *kernel, const void *args) {
  int shown = 0;
  for (const wb_axis *axis = kernel->axes; axis < kernel->axes + kernel->axis_count; axis++)
    if (!axis->scalar_dtype)
      wb_append(", %s%s = %s", shown++ ? "" : "with ", axis->name,
                wb_dtype_name(wb_read_integer(args, axis->offset, WB_I32)));
  for (int i = 0; i < kernel->value_count; i++) {
    const wb_value *value = &kernel->values[i];
    wb_append(", %s%s = ", shown++ ? "" : "with ", value->name);
    if (value->dtype == WB_F32)
      wb_append("%g", WB_FIELD(const float, args, value->offset));
    else if (value->dtype == WB_F64)
      wb_append("%g", WB_FIELD(const double, args, value->offset));
    else if (value->dtype == WB_U64)
      wb_append("%" PRIu64, WB_FIELD(const uint64_t, args, value->offset));
    else if (value->dtype == WB_BOOL)
      wb_append("%s", wb_read_integer(args, value->offset, WB_BOOL) ? "true" : "false");
    else
      wb_append("%" PRId64, wb_read_integer(args, value->offset, value->dtype));
  }
}

wb_status wb_check_rules(const wb_kernel *kernel, const void *args, const wb_call *call) {
  if (!call->fault) return WB_OK;
  wb_fail(WB_INVALID_ARGUMENT, "the rule '%s' %s", call->faulty_rule, call->fault);
  wb_append_arguments(kernel, args);
  return WB_INVALID_ARGUMENT;
}

WB_COLD static wb_status unknown_dtype(const wb_axis *axis, int64_t dtype) {
  wb_fail(WB_INVALID_ARGUMENT, "'%s' is %s (%" PRId64 "); expected", axis->name,
          wb_dtype_name(dtype), dtype);
  for (int i = 0; i < axis->count; i++)
    wb_append("%s %s", i ? " or" : "", wb_dtype_name(axis->values[i]));
  return WB_INVALID_ARGUMENT;
}

wb_status wb_check_choices(const wb_kernel *kernel, const void *args, wb_call *call) {
  call->choices = 0;
  for (const wb_axis *axis = kernel->axes; axis < kernel->axes + kernel->axis_count; axis++) {
    const wb_dtype held_as = axis->scalar_dtype ? axis->scalar_dtype : WB_I32;
    const int64_t value = wb_read_integer(args, axis->offset, held_as);
    int index = 0;
    while (index < axis->count && axis->values[index] != value) index++;
    if (index == axis->count && !axis->scalar_dtype) return unknown_dtype(axis, value);
    call->choices |= (uint64_t)1 << (axis->first_bit + index);
  }
  return WB_OK;
}

wb_status wb_check_sizes(const wb_kernel *kernel, bool scratch, wb_call *call) {
  for (int i = 0; i < kernel->tensor_count; i++) {
    const wb_tensor *tensor = &kernel->tensors[i];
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

static uintptr_t address_of(const wb_tensor *tensor, const void *args) {
  return tensor->role == WB_SCRATCH ? 0 : (uintptr_t)WB_FIELD(void *const, args, tensor->offset);
}

/* Views may interleave without touching, so for them only a common start is an overlap. */
static wb_status check_alone(const wb_kernel *kernel, int index, const void *args,
                             const wb_call *call) {
  const wb_tensor *tensor = &kernel->tensors[index];
  const uintptr_t start = address_of(tensor, args);
  for (int i = 0; i < kernel->tensor_count; i++) {
    const wb_tensor *other = &kernel->tensors[i];
    const uintptr_t other_start = address_of(other, args);
    if (i == index || !other_start || !call->bytes[i]) continue;
    if (tensor->role == WB_IN && other->role == WB_IN) continue;
    const uintptr_t end = start + (tensor->strided ? 1 : call->bytes[index]);
    const uintptr_t other_end = other_start + (other->strided ? 1 : call->bytes[i]);
    if (start < other_end && other_start < end)
      return wb_fail(WB_INVALID_ARGUMENT, "'%s' is `%s`, but shares memory with '%s'", tensor->name,
                     tensor->restricted ? "restrict" : "zeroed", other->name);
  }
  return WB_OK;
}

wb_status wb_check_pointers(const wb_kernel *kernel, const void *args, const wb_call *call) {
  for (int i = 0; i < kernel->tensor_count; i++) {
    const wb_tensor *tensor = &kernel->tensors[i];
    if (tensor->role == WB_SCRATCH || !call->bytes[i]) continue;
    const uintptr_t address = address_of(tensor, args);
    const int64_t size = wb_sizeof(call->shapes[i].dtype);
    if (!address && tensor->optional && !WB_FIELD(const bool, args, tensor->given_offset)) continue;
    if (!address) return wb_fail(WB_INVALID_ARGUMENT, "'%s' is null, but not empty", tensor->name);
    if (address & (size - 1))
      return wb_fail(WB_INVALID_ARGUMENT, "'%s' is at %p; expected a multiple of %d", tensor->name,
                     (void *)address, (int)size);
    if (tensor->restricted || tensor->zeroed) WB_TRY(check_alone(kernel, i, args, call));
  }
  return WB_OK;
}

WB_COLD static wb_status beyond(const wb_call *call, const char *step, const char *what, int axis,
                                int64_t value, int64_t least, int64_t most) {
  static const char axes[][3] = {"", ".x", ".y", ".z"};
  wb_fail(WB_INVALID_ARGUMENT, "%s%s is %" PRId64, what, axes[axis + 1], value);
  if (*step) wb_append(" in the step '%s'", step);
  wb_append("; %s allows %" PRId64 " to %" PRId64, call->device->properties.architecture, least, most);
  if (*call->variant->label) wb_append(" (variant %s)", call->variant->label);
  return WB_INVALID_ARGUMENT;
}

wb_status wb_check_geometry(const wb_call *call, const char *step, const wb_geometry *geometry,
                            const wb_function *function) {
  const wb_vendor vendor = call->target->real_vendor;
  const wb_backend *backend = vendor == WB_VENDOR_NVIDIA ? &wb_cuda_backend
                              : vendor == WB_VENDOR_AMD  ? &wb_hip_backend
                                                         : call->device->backend;
  const int64_t *grid = geometry->grid, *block = geometry->block;
  for (int axis = 0; axis < 3; axis++) {
    const int64_t most_blocks = axis == 0 ? INT32_MAX : UINT16_MAX;
    const int64_t most_threads = axis == 2 ? backend->max_block_depth : 1024;
    if (grid[axis] < 0 || grid[axis] > most_blocks)
      return beyond(call, step, "grid", axis, grid[axis], 0, most_blocks);
    if (block[axis] < 1 || block[axis] > most_threads)
      return beyond(call, step, "block", axis, block[axis], 1, most_threads);
    if (backend->counts_threads_in_32_bits && grid[axis] * block[axis] > UINT32_MAX)
      return beyond(call, step, "(grid * block)", axis, grid[axis] * block[axis], 0, UINT32_MAX);
  }
  const int64_t threads = block[0] * block[1] * block[2];
  if (threads > geometry->max_threads)
    return beyond(call, step, "the block's number of threads (see max_threads)", WB_NONE, threads, 1,
                  geometry->max_threads);
  const int64_t room = call->max_shared_bytes - function->static_shared_bytes;
  if (geometry->shared_bytes < 0 || geometry->shared_bytes > room)
    return beyond(call, step, "dynamic shared memory, in bytes,", WB_NONE, geometry->shared_bytes, 0,
                  room);
  return WB_OK;
}
