#include "dispatch.h"

#include "selection.h"

wb_status wb_bind(const wb_kernel *kernel, const void *args, wb_call *call) {
  return wb_bind_inline(kernel, args, call);
}

wb_status wb_prepare(const wb_kernel *kernel, const void *args, const wb_queue *queue,
                     wb_call *call) {
  return wb_prepare_inline(kernel, args, queue, call);
}

wb_status wb_launch(const wb_kernel *kernel, const void *args, const wb_queue *queue,
                    wb_call *call) {
  return wb_launch_inline(kernel, args, queue, call);
}

wb_status wb_enqueue_any(const wb_kernel *kernel, const void *args, void *stream, wb_call *call) {
  return wb_enqueue_steps(kernel, args, stream, call);
}

wb_status wb_workspace(const wb_kernel *kernel, const void *args, const wb_queue *queue,
                       size_t *bytes) {
  wb_call call;
  wb_status status =
      bytes ? wb_bind(kernel, args, &call) : wb_fail(WB_INVALID_ARGUMENT, "'bytes' is null");
  if (!status) status = wb_prepare(kernel, args, queue, &call);
  if (status) return wb_blame(status, kernel->name);
  *bytes = call.workspace_bytes;
  return WB_OK;
}

/* Whether the device has targets, but `build_if` leaves this kernel a variant on none of them. */
static bool is_left_out(const wb_device *device, const wb_kernel *kernel) {
  int order[wb_this_library.target_count];
  const int count = wb_rank_targets(device->backend->vendor, &device->properties, order);
  for (int i = 0; i < count; i++)
    if (kernel->codes[order[i]].variant_count) return false;
  return count > 0;
}

static wb_status preload_kernel(wb_device *device, const wb_kernel *kernel, const char *forced) {
  if (is_left_out(device, kernel)) return WB_OK;
  wb_module *module;
  WB_TRY(wb_find_module(device, kernel, forced, &module));
  for (int i = 0; i < module->code->variant_count; i++) {
    const wb_variant *variant = wb_variant_at(module, i);
    for (int step = 0; step < kernel->cases[variant->case_index].step_count; step++)
      WB_TRY(wb_load_function(device, module, variant, step));
  }
  return WB_OK;
}

wb_status wb_preload(const wb_queue *queue) {
  wb_device *device;
  bool is_current;
  WB_TRY(wb_find_device(queue, &device, &is_current));
  for (int i = 0; i < wb_this_library.kernel_count; i++) {
    const wb_kernel *kernel = wb_this_library.kernels[i];
    const wb_status status = preload_kernel(device, kernel, queue->target);
    if (status) return wb_blame(status, kernel->name);
  }
  return WB_OK;
}
