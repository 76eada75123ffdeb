#include "devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda_backend.h"
#include "error.h"
#include "hip_backend.h"
#include "selection.h"
#include "system.h"

enum { CLOSED, OPEN, FORKED };

void *(*wb_before_waiting)(void);
void (*wb_after_waiting)(void *token);

static void *holders_token;
static atomic_int states[WB_VENDOR_SIM + 1];
static _Atomic(wb_device *) devices;
static wb_once fork_handlers_once;

static void in_forked_child(void) {
  for (int vendor = WB_VENDOR_NVIDIA; vendor <= WB_VENDOR_AMD; vendor++)
    if (states[vendor] == OPEN) states[vendor] = FORKED;
  wb_unlock();
}

static void add_fork_handlers(void) { wb_on_fork(wb_lock, wb_unlock, in_forked_child); }

static void lock(void) {
  void *token = wb_before_waiting ? wb_before_waiting() : NULL;
  wb_run_once(&fork_handlers_once, add_fork_handlers);
  wb_lock();
  holders_token = token;
}

static void unlock(void) {
  void *token = holders_token;
  wb_unlock();
  if (token) wb_after_waiting(token);
}

/* A driver that is too old may lack a function, or not show a GPU that it does not know. */
static void append_least_drivers(wb_vendor vendor) {
  const wb_library *library = &wb_this_library;
  for (int i = 0; i < library->target_count; i++) {
    const char *driver = NULL;
    for (int k = 0; k < library->kernel_count && !driver; k++)
      driver = library->kernels[k]->codes[i].least_driver;
    if (driver && library->targets[i].vendor == vendor)
      wb_append("\n  %s needs %s or later", library->targets[i].name, driver);
  }
}

WB_COLD static wb_status open_once(const wb_backend *backend) {
  wb_status status = WB_OK;
  lock();
  if (states[backend->vendor] == FORKED)
    status =
        wb_fail(WB_DRIVER_ERROR,
                "this process is a fork of one that had used the GPU, and no driver survives "
                "that. Start workers with the \"spawn\" method, or fork before the first call.");
  else if (states[backend->vendor] == CLOSED && (status = backend->open()) == WB_OK)
    states[backend->vendor] = OPEN;
  else if (status)
    append_least_drivers(backend->vendor);
  unlock();
  return status;
}

wb_status wb_open_backend(int vendor, const wb_backend **backend) {
  const char *name = wb_this_library.name;
  if (vendor < WB_VENDOR_NVIDIA || vendor > WB_VENDOR_SIM)
    return wb_fail(WB_INVALID_ARGUMENT, "the queue is not from %s_cuda, %s_hip or %s_sim", name,
                   name, name);
  *backend = vendor == WB_VENDOR_NVIDIA ? &wb_cuda_backend
             : vendor == WB_VENDOR_AMD  ? &wb_hip_backend
                                        : wb_this_library.simulator;
  if (!*backend && !wb_system.has_simulators)
    return wb_fail(WB_NO_CODE, "%s has no simulator on %s. Call it on a GPU.", name,
                   wb_system.name);
  if (!*backend)
    return wb_fail(WB_NO_CODE, "%s has no simulator. Add sim32 and sim64 to `targets`.", name);
  return states[vendor] == OPEN ? WB_OK : open_once(*backend);
}

static wb_device *known_device(const wb_backend *backend, const wb_place *place) {
  wb_device *device = devices;
  while (device && (device->backend != backend || device->place.identity != place->identity))
    device = device->next;
  return device;
}

WB_COLD static wb_status add_device(const wb_backend *backend, const wb_place *place,
                                    wb_device **result) {
  if ((*result = known_device(backend, place))) return WB_OK;
  wb_device *device =
      calloc(1, sizeof *device + wb_this_library.kernel_count * sizeof device->chosen[0]);
  if (!device) return wb_fail(WB_DRIVER_ERROR, "out of memory");
  device->backend = backend;
  device->place = *place;
  const wb_status status = backend->describe(&device->place, &device->properties);
  if (status) {
    free(device);
    return status;
  }
  device->next = devices;
  devices = *result = device;
  return WB_OK;
}

wb_status wb_find_device(const wb_queue *queue, wb_device **device, bool *is_current) {
  const wb_backend *backend = NULL;
  wb_place place;
  WB_TRY(wb_open_backend(queue->vendor, &backend));
  WB_TRY(backend->locate(queue, &place));
  *is_current = place.is_current;
  if (!(*device = known_device(backend, &place))) {
    lock();
    const wb_status status = add_device(backend, &place, device);
    unlock();
    WB_TRY(status);
  }
  const int ordinal = (*device)->place.ordinal;
  if (queue->device >= 0 && queue->device != ordinal && queue->vendor != WB_VENDOR_SIM)
    return wb_fail(WB_INVALID_ARGUMENT, "the stream is on device %d, but the call is for device %d",
                   ordinal, queue->device);
  return WB_OK;
}

/* The device must be current. */
static wb_status load_part(const wb_device *device, wb_module *module, int index) {
  if (module->parts[index].handle) return WB_OK;
  const wb_code *code = module->code;
  wb_loaded loaded = {NULL, NULL};
  const wb_status status = device->backend->load(&code->parts[index], &loaded);
  if (status == WB_NO_CODE && code->least_driver)
    wb_append("; it needs %s or later", code->least_driver);
  if (!status) module->parts[index] = loaded;
  return status;
}

static wb_status load_module(wb_device *device, const wb_kernel *kernel, int target_index,
                             wb_module **result) {
  const wb_code *code = &kernel->codes[target_index];
  for (*result = device->modules; *result; *result = (*result)->next)
    if ((*result)->code == code) return WB_OK;
  if (!code->variant_count) return wb_fail(WB_NO_CODE, "`build_if` leaves it no variant");
  wb_module *module = calloc(1, sizeof *module + code->entry_count * sizeof(wb_function) +
                                    code->part_count * sizeof(wb_loaded));
  if (!module) return wb_fail(WB_DRIVER_ERROR, "out of memory");
  module->kernel = kernel;
  module->target = &wb_this_library.targets[target_index];
  module->code = code;
  module->parts = (wb_loaded *)(module->functions + code->entry_count);
  int previous = WB_NONE;
  wb_status status = device->backend->enter(device, &previous);
  /* The first part tells whether the driver takes this target. */
  if (!status && code->part_count) status = load_part(device, module, 0);
  if (previous != WB_NONE) device->backend->leave(previous);
  if (status) {
    free(module);
    return status;
  }
  module->next = device->modules;
  device->modules = *result = module;
  return WB_OK;
}

static bool is_listed(const char *name, int length) {
  for (int i = 0; i < wb_this_library.target_count; i++) {
    const char *listed = wb_this_library.targets[i].name;
    if (!strncmp(listed, name, length) && !listed[length]) return true;
  }
  return false;
}

static void append_advice(const wb_properties *device) {
  const int length = (int)strcspn(device->architecture, ":");
  if (is_listed(device->architecture, length)) return;
  wb_append("\nAdd it to targets.yaml and build again:\n  targets: [..., %.*s]", length,
            device->architecture);
  const char *family = wb_family_of(device);
  if (family && !is_listed(family, strlen(family)))
    wb_append("\nOr add %s, which covers its whole family.", family);
}

static void explain_no_code(const wb_device *device, const char *forced, char *const *refusals) {
  const wb_library *library = &wb_this_library;
  const wb_properties *properties = &device->properties;
  const wb_vendor vendor = device->backend->vendor;
  wb_fail(WB_NO_CODE, "no code runs on device %d, %s (%s, warp size %d).\n%s was built for:",
          device->place.ordinal, properties->name, properties->architecture, properties->warp_size,
          library->name);
  for (int i = 0; i < library->target_count; i++) wb_append(" %s", library->targets[i].name);
  for (int i = 0; i < library->target_count; i++) {
    const wb_target *target = &library->targets[i];
    if (target->vendor != vendor) continue;
    const char *reason = wb_match_target(target, properties).reason;
    if (refusals[i])
      wb_append("\n  %s did not load: %s", target->name, refusals[i]);
    else
      wb_append("\n  %s %s", target->name, reason ? reason : "is not the target that was forced");
  }
  if (device->backend->driver) wb_append("\nThe driver is %s.", device->backend->driver);
  if (forced)
    wb_append("\nThe target '%s' was forced.", forced);
  else
    append_advice(properties);
  if (vendor == WB_VENDOR_AMD) wb_describe_hip_overrides(wb_append);
}

WB_COLD static wb_status choose_module(wb_device *device, const wb_kernel *kernel,
                                       const char *forced, wb_module **module) {
  if (!forced && (*module = device->chosen[kernel->index])) return WB_OK;
  const int target_count = wb_this_library.target_count;
  int order[target_count];
  char *refusals[target_count];
  memset(refusals, 0, sizeof refusals);
  const int count = wb_rank_targets(device->backend->vendor, &device->properties, order);
  wb_status status = WB_NO_CODE;
  for (int i = 0; i < count && status == WB_NO_CODE; i++) {
    if (forced && strcmp(forced, wb_this_library.targets[order[i]].name)) continue;
    status = load_module(device, kernel, order[i], module);
    if (status == WB_NO_CODE) refusals[order[i]] = strdup(wb_last_error());
  }
  if (status == WB_NO_CODE) explain_no_code(device, forced, refusals);
  if (status == WB_OK && !forced) device->chosen[kernel->index] = *module;
  for (int i = 0; i < target_count; i++) free(refusals[i]);
  return status;
}

wb_status wb_find_module(wb_device *device, const wb_kernel *kernel, const char *forced_target,
                         wb_module **module) {
  if (device->backend->vendor == WB_VENDOR_SIM) forced_target = NULL; /* it named the device */
  if (!forced_target && (*module = device->chosen[kernel->index])) return WB_OK;
  lock();
  const wb_status status = choose_module(device, kernel, forced_target, module);
  unlock();
  return status;
}

wb_status wb_load_function(wb_device *device, wb_module *module, const wb_variant *variant,
                           int step) {
  const wb_case *its_case = &module->kernel->cases[variant->case_index];
  const char *name = its_case->steps[step];
  char symbol[strlen(variant->symbol) + strlen(name) + sizeof "_kernel"];
  snprintf(symbol, sizeof symbol, "%s_%s", variant->symbol, *name ? name : "kernel");
  const int entry = variant->first_entry + step;
  wb_function *function = &module->functions[entry];
  wb_status status = WB_OK;
  lock();
  if (!function->handle) {
    const wb_backend *backend = device->backend;
    void *handle = NULL;
    int previous = WB_NONE;
    status = backend->enter(device, &previous);
    if (module->code->simulated) {
      handle = (void *)module->code->simulated[entry];
    } else {
      if (!status) status = load_part(device, module, variant->part);
      if (!status)
        status = backend->find_function(&module->parts[variant->part], symbol, &handle,
                                        &function->static_shared_bytes);
    }
    if (previous != WB_NONE) backend->leave(previous);
    function->target = module->target;
    /* One table takes the place of the parameters that differ between items. */
    function->parameter_count =
        its_case->parameter_count - its_case->item_words + (its_case->item_words > 0);
    if (!status) function->handle = handle;
  }
  unlock();
  return status;
}
