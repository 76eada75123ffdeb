/* One call, in three steps. The Python binding allocates outputs between the last two.
 * Each step also has an inline form: over one kernel's constant tables, its loops fold away. */
#pragma once

#include "checks.h"
#include "devices.h"
#include "variants.h"

enum { WB_WORKSPACE_ALIGNMENT = 256 };

/* Checks dtypes and dimensions, and computes shapes. Needs no device. */
wb_status wb_bind(const wb_kernel *kernel, const void *args, wb_call *call);
/* Chooses the code object and the variant, and configures that. */
wb_status wb_prepare(const wb_kernel *kernel, const void *args, const wb_queue *queue,
                     wb_call *call);
wb_status wb_launch(const wb_kernel *kernel, const void *args, const wb_queue *queue,
                    wb_call *call);

wb_status wb_workspace(const wb_kernel *kernel, const void *args, const wb_queue *queue,
                       size_t *bytes);
wb_status wb_preload(const wb_queue *queue);
/* wb_enqueue_steps, for a backend that supervises it. */
wb_status wb_enqueue_any(const wb_kernel *kernel, const void *args, void *stream, wb_call *call);

WB_FOLDED wb_status wb_bind_inline(const wb_kernel *kernel, const void *args, wb_call *call) {
  if (!args) return wb_fail(WB_INVALID_ARGUMENT, "'args' is null");
  call->fault = NULL;
  call->choices = 0;
  if (kernel->axis_count) WB_TRY(wb_check_choices(kernel, args, call));
  kernel->compute_shapes(args, call);
  WB_TRY(wb_check_rules(kernel, args, call));
  return wb_check_sizes(kernel, false, call);
}

/* Also true if a rule has a fault, which the caller must then look for. */
WB_FOLDED bool wb_takes_call(const wb_case *cases, const wb_variant *variant, const void *args,
                             const char *forced, wb_call *call) {
  return wb_is_candidate(variant, call, forced) &&
         (cases[variant->case_index].fits(args, variant, call) || call->fault);
}

WB_FOLDED const wb_variant *wb_first_variant(const wb_kernel *kernel, const void *args,
                                             const char *forced, wb_call *call) {
  const wb_code *code = call->module->code;
  const char *row = code->variants;
  for (int left = wb_count_candidates(code, forced); left > 0; left--, row += kernel->variant_size)
    if (wb_takes_call(kernel->cases, (const wb_variant *)row, args, forced, call))
      return (const wb_variant *)row;
  return NULL;
}

WB_FOLDED size_t wb_aligned_size(size_t bytes) {
  return (bytes + WB_WORKSPACE_ALIGNMENT - 1) & ~(size_t)(WB_WORKSPACE_ALIGNMENT - 1);
}

WB_FOLDED wb_status wb_size_workspace(const wb_kernel *kernel, wb_call *call) {
  call->workspace_bytes = 0;
  if (kernel->workspace_offset == WB_NONE) return WB_OK;
  WB_TRY(wb_check_sizes(kernel, true, call));
  for (int i = 0; i < kernel->tensor_count; i++)
    if (kernel->tensors[i].role == WB_SCRATCH)
      call->workspace_bytes += wb_aligned_size(call->bytes[i]);
  /* With room to align its start, any pointer will do. */
  if (call->workspace_bytes) call->workspace_bytes += WB_WORKSPACE_ALIGNMENT;
  return WB_OK;
}

/* Computes and checks every launch. */
WB_FOLDED wb_status wb_configure(const wb_kernel *kernel, const void *args,
                                 const wb_variant *variant, wb_call *call) {
  WB_TRY(wb_check_rules(kernel, args, call));
  const wb_case *chosen = call->chosen = &kernel->cases[variant->case_index];
  call->variant = variant;
  call->functions = call->module->functions + variant->first_entry;
  const bool met = chosen->configure(args, variant, call);
  WB_TRY(wb_check_rules(kernel, args, call));
  if (!met) return wb_refuse_requirement(kernel, args, call);

  for (int step = 0; step < chosen->step_count; step++) {
    wb_geometry *geometry = &call->launches[step];
    if (geometry->skipped) continue;
    wb_function *function = &call->functions[step];
    if (!function->handle) WB_TRY(wb_load_function(call->device, call->module, variant, step));
    WB_TRY(wb_check_geometry(call, chosen->steps[step], geometry, function));
  }
  WB_TRY(wb_size_workspace(kernel, call));
  return variant->check_narrowing ? variant->check_narrowing(args, call) : WB_OK;
}

WB_FOLDED wb_status wb_prepare_inline(const wb_kernel *kernel, const void *args,
                                      const wb_queue *queue, wb_call *call) {
  WB_TRY(wb_find_device(queue, &call->device, &call->device_is_current));
  call->module = queue->target ? NULL : call->device->chosen[kernel->index];
  if (!call->module) WB_TRY(wb_find_module(call->device, kernel, queue->target, &call->module));
  const wb_code *code = call->module->code;
  const wb_properties *device = &call->device->properties;
  call->target = call->module->target;
  call->warp_size = code->warp_size;
  call->multiprocessors = device->multiprocessors;
  call->max_shared_bytes = device->max_shared_bytes;
  if (call->target->generic && call->target->max_shared_bytes < call->max_shared_bytes)
    call->max_shared_bytes = call->target->max_shared_bytes;

  const wb_variant *variant = wb_first_variant(kernel, args, queue->variant, call);
  if (!variant) return wb_refuse_variants(kernel, args, queue->variant, call);
  /* A tuned variant is only a preference: a call that it refuses gets the usual one. */
  if (kernel->is_tuned && code->find_tuned && !queue->variant && !call->fault) {
    const wb_variant *tuned = code->find_tuned(args, variant, call);
    if (tuned && !wb_configure(kernel, args, tuned, call)) return WB_OK;
    call->fault = NULL;
  }
  return wb_configure(kernel, args, variant, call);
}

WB_FOLDED wb_status wb_place_scratch(const wb_kernel *kernel, const void *args, wb_call *call) {
  void *workspace = WB_FIELD(void *const, args, kernel->workspace_offset);
  const size_t size =
      workspace ? WB_FIELD(const size_t, args, kernel->workspace_offset + sizeof workspace) : 0;
  if (size < call->workspace_bytes)
    return wb_fail(WB_INVALID_ARGUMENT,
                   "'workspace' has %zu bytes; this call needs %zu, as %s_%s_workspace tells", size,
                   call->workspace_bytes, wb_this_library.name, kernel->name);
  uintptr_t next = wb_aligned_size((uintptr_t)workspace);
  for (int i = 0; i < kernel->tensor_count; i++)
    if (kernel->tensors[i].role == WB_SCRATCH) {
      call->scratch[i] = call->bytes[i] ? (void *)next : NULL;
      next += wb_aligned_size(call->bytes[i]);
    }
  return WB_OK;
}

WB_FOLDED wb_status wb_enqueue_steps(const wb_kernel *kernel, const void *args, void *stream,
                                     wb_call *call) {
  const wb_backend *backend = call->device->backend;
  const wb_tensor *tensor = kernel->tensors;
  for (int i = 0, count = kernel->tensor_count; i < count; i++, tensor++) {
    if (!tensor->zeroed || !call->bytes[i]) continue;
    void *pointer =
        tensor->role == WB_SCRATCH ? call->scratch[i] : WB_FIELD(void *const, args, tensor->offset);
    if (pointer) WB_TRY(backend->zero(pointer, call->bytes[i], stream));
  }
  const wb_case *chosen = call->chosen;
  void *params[WB_MAX_PARAMETERS];
  for (int i = 0; i < chosen->parameter_count; i++) {
    const wb_parameter *parameter = &chosen->parameters[i];
    params[i] = (parameter->in_call ? (char *)call : (char *)args) + parameter->offset;
  }
  int launched = 0;
  for (int step = 0; step < chosen->step_count; step++) {
    const wb_geometry *geometry = &call->launches[step];
    if (geometry->skipped) continue;
    for (call->repetition = 0; call->repetition < geometry->repeats; call->repetition++)
      WB_TRY(backend->launch(call->device, &call->functions[step], geometry, launched++ > 0, params,
                             stream));
  }
  return WB_OK;
}

WB_FOLDED wb_status wb_launch_inline(const wb_kernel *kernel, const void *args,
                                     const wb_queue *queue, wb_call *call) {
  WB_TRY(wb_check_pointers(kernel, args, call));
  if (kernel->workspace_offset != WB_NONE) WB_TRY(wb_place_scratch(kernel, args, call));
  const wb_backend *backend = call->device->backend;
  int previous = WB_NONE;
  if (!call->device_is_current) WB_TRY(backend->enter(call->device, &previous));
  const wb_status status = backend->supervise
                               ? backend->supervise(kernel, args, call, wb_enqueue_any)
                               : wb_enqueue_steps(kernel, args, queue->stream, call);
  if (previous != WB_NONE) backend->leave(previous);
  return status;
}

WB_FOLDED wb_status wb_run(const wb_kernel *kernel, const void *args, const wb_queue *queue) {
  wb_call call;
  wb_status status = wb_bind_inline(kernel, args, &call);
  if (!status) status = wb_prepare_inline(kernel, args, queue, &call);
  if (!status) status = wb_launch_inline(kernel, args, queue, &call);
  return status ? wb_blame(status, kernel->name) : WB_OK;
}
