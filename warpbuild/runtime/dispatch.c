#include "dispatch.h"

#include <string.h>

#include "checks.h"
#include "devices.h"
#include "error.h"

wb_status wb_bind(const wb_kernel *kernel, const void *args, wb_call *call) {
  if (!args) return wb_fail(WB_INVALID_ARGUMENT, "'args' is null");
  call->fault = NULL;
  WB_TRY(wb_check_choices(kernel, args, call));
  kernel->compute_shapes(args, call);
  WB_TRY(wb_check_rules(kernel, args, call));
  return wb_check_sizes(kernel, false, call);
}

static bool has_words(const char *label, const char *words) {
  while (*(words += strspn(words, " ,"))) {
    const size_t length = strcspn(words, " ,");
    const char *at = label;
    while (*at && (strcspn(at, " ") != length || strncmp(at, words, length))) {
      at += strcspn(at, " ");
      at += *at == ' ';
    }
    if (!*at) return false;
    words += length;
  }
  return true;
}

static bool is_candidate(const wb_variant *variant, const wb_call *call, const char *forced) {
  return (variant->choices & call->choices) == call->choices &&
         (!forced || has_words(variant->label, forced));
}

WB_COLD static wb_status no_variant(const wb_kernel *kernel, const void *args, const char *forced,
                                    const wb_call *call) {
  wb_fail(WB_NO_VARIANT, "no variant fits this call on %s (warp size %d)", call->target->name,
          (int)call->warp_size);
  wb_append_arguments(kernel, args);
  if (forced) wb_append("\nOnly variants with '%s' were allowed.", forced);
  const int count = call->module->code->variant_count;
  int listed_case = WB_NONE;
  for (int i = 0; i < count; i++) {
    const wb_variant *variant = wb_variant_at(call->module, i);
    if (!is_candidate(variant, call, forced)) continue;
    if (variant->case_index != listed_case)
      wb_append("\nThis does not hold: %s", kernel->cases[variant->case_index].run_if);
    listed_case = variant->case_index;
    if (*variant->label) wb_append("\n  for %s", variant->label);
  }
  if (listed_case != WB_NONE) return WB_NO_VARIANT;
  wb_append("\nNone was built for these values. There are:");
  for (int i = 0; i < count; i++) wb_append("\n  %s", wb_variant_at(call->module, i)->label);
  return WB_NO_VARIANT;
}

static wb_status choose_variant(const wb_kernel *kernel, const void *args, const char *forced,
                                wb_call *call) {
  for (int i = 0; i < call->module->code->variant_count; i++) {
    const wb_variant *variant = wb_variant_at(call->module, i);
    if (!is_candidate(variant, call, forced)) continue;
    if (kernel->cases[variant->case_index].fits(args, variant, call) || call->fault) {
      call->variant = variant;
      return wb_check_rules(kernel, args, call);
    }
  }
  return no_variant(kernel, args, forced, call);
}

static size_t aligned_size(size_t bytes) {
  return (bytes + WB_WORKSPACE_ALIGNMENT - 1) & ~(size_t)(WB_WORKSPACE_ALIGNMENT - 1);
}

static wb_status size_workspace(const wb_kernel *kernel, wb_call *call) {
  call->workspace_bytes = 0;
  if (kernel->workspace_offset == WB_NONE) return WB_OK;
  WB_TRY(wb_check_sizes(kernel, true, call));
  for (int i = 0; i < kernel->tensor_count; i++)
    if (kernel->tensors[i].role == WB_SCRATCH) call->workspace_bytes += aligned_size(call->bytes[i]);
  /* With room to align its start, any pointer will do. */
  if (call->workspace_bytes) call->workspace_bytes += WB_WORKSPACE_ALIGNMENT;
  return WB_OK;
}

WB_COLD static wb_status unmet(const wb_kernel *kernel, const void *args, const wb_call *call) {
  wb_fail(WB_INVALID_ARGUMENT, "the requirement '%s' does not hold on %s", call->rule,
          call->target->name);
  wb_append_arguments(kernel, args);
  if (*call->variant->label) wb_append(" (variant %s)", call->variant->label);
  return WB_INVALID_ARGUMENT;
}

wb_status wb_prepare(const wb_kernel *kernel, const void *args, const wb_queue *queue, wb_call *call) {
  WB_TRY(wb_find_device(queue, &call->device, &call->device_is_current));
  WB_TRY(wb_find_module(call->device, kernel, queue->target, &call->module));
  const wb_properties *device = &call->device->properties;
  call->target = call->module->target;
  call->warp_size = call->module->code->warp_size;
  call->multiprocessors = device->multiprocessors;
  call->max_shared_bytes = device->max_shared_bytes;
  if (call->target->generic && call->target->max_shared_bytes < call->max_shared_bytes)
    call->max_shared_bytes = call->target->max_shared_bytes;

  WB_TRY(choose_variant(kernel, args, queue->variant, call));
  const wb_case *chosen = &kernel->cases[call->variant->case_index];
  const bool met = chosen->configure(args, call->variant, call);
  WB_TRY(wb_check_rules(kernel, args, call));
  if (!met) return unmet(kernel, args, call);

  for (int step = 0; step < chosen->step_count; step++) {
    wb_geometry *geometry = &call->launches[step];
    if (geometry->skipped) continue;
    wb_function *function = wb_step_function(call, step);
    if (!function->handle) WB_TRY(wb_load_function(call->device, call->module, call->variant, step));
    WB_TRY(wb_check_geometry(call, chosen->steps[step], geometry, function));
  }
  return size_workspace(kernel, call);
}

static wb_status place_scratch(const wb_kernel *kernel, const void *args, wb_call *call) {
  void *workspace = WB_FIELD(void *const, args, kernel->workspace_offset);
  const size_t size =
      workspace ? WB_FIELD(const size_t, args, kernel->workspace_offset + sizeof workspace) : 0;
  if (size < call->workspace_bytes)
    return wb_fail(WB_INVALID_ARGUMENT,
                   "'workspace' has %zu bytes; this call needs %zu, as %s_%s_workspace tells", size,
                   call->workspace_bytes, wb_this_library.name, kernel->name);
  uintptr_t next = aligned_size((uintptr_t)workspace);
  for (int i = 0; i < kernel->tensor_count; i++)
    if (kernel->tensors[i].role == WB_SCRATCH) {
      call->scratch[i] = call->bytes[i] ? (void *)next : NULL;
      next += aligned_size(call->bytes[i]);
    }
  return WB_OK;
}

static wb_status enqueue(const wb_kernel *kernel, const void *args, void *stream, wb_call *call) {
  const wb_backend *backend = call->device->backend;
  for (int i = 0; i < kernel->tensor_count; i++) {
    const wb_tensor *tensor = &kernel->tensors[i];
    if (!tensor->zeroed || !call->bytes[i]) continue;
    void *pointer =
        tensor->role == WB_SCRATCH ? call->scratch[i] : WB_FIELD(void *const, args, tensor->offset);
    if (pointer) WB_TRY(backend->zero(pointer, call->bytes[i], stream));
  }
  const wb_case *chosen = &kernel->cases[call->variant->case_index];
  void *params[chosen->parameter_count + 1];
  for (int i = 0; i < chosen->parameter_count; i++) {
    const wb_parameter *parameter = &chosen->parameters[i];
    params[i] = (parameter->in_call ? (char *)call : (char *)args) + parameter->offset;
  }
  for (int step = 0; step < chosen->step_count; step++)
    if (!call->launches[step].skipped)
      WB_TRY(backend->launch(call->device, wb_step_function(call, step), &call->launches[step],
                             params, stream));
  return WB_OK;
}

wb_status wb_launch(const wb_kernel *kernel, const void *args, const wb_queue *queue, wb_call *call) {
  WB_TRY(wb_check_pointers(kernel, args, call));
  if (kernel->workspace_offset != WB_NONE) WB_TRY(place_scratch(kernel, args, call));
  const wb_backend *backend = call->device->backend;
  int previous = WB_NONE;
  if (!call->device_is_current) WB_TRY(backend->enter(call->device, &previous));
  const wb_status status = backend->supervise ? backend->supervise(kernel, args, call, enqueue)
                                              : enqueue(kernel, args, queue->stream, call);
  if (previous != WB_NONE) backend->leave(previous);
  return status;
}

wb_status wb_run(const wb_kernel *kernel, const void *args, const wb_queue *queue) {
  wb_call call;
  wb_status status = wb_bind(kernel, args, &call);
  if (!status) status = wb_prepare(kernel, args, queue, &call);
  if (!status) status = wb_launch(kernel, args, queue, &call);
  return status ? wb_blame(status, kernel->name) : WB_OK;
}

wb_status wb_workspace(const wb_kernel *kernel, const void *args, const wb_queue *queue, size_t *bytes) {
  wb_call call;
  wb_status status = bytes ? wb_bind(kernel, args, &call) : wb_fail(WB_INVALID_ARGUMENT, "'bytes' is null");
  if (!status) status = wb_prepare(kernel, args, queue, &call);
  if (status) return wb_blame(status, kernel->name);
  *bytes = call.workspace_bytes;
  return WB_OK;
}

static wb_status preload_kernel(wb_device *device, const wb_kernel *kernel, const char *forced) {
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
