/* The simulators, as a backend with one device for each. It has both vendors' limits. */
#include <stdio.h>
#include <string.h>

#include "backend.h"
#include "error.h"
#include "sim/sim.h"

/* Few, so that a loop over the device's multiprocessors goes round more than once. */
enum { MULTIPROCESSORS = 4 };

static wb_status open_simulator(void) { return WB_OK; }

static wb_status locate(const wb_queue *queue, wb_place *place) {
  const wb_library *library = &wb_this_library;
  const char *name = queue->target ? queue->target : "";
  for (int i = 0; i < library->target_count; i++)
    if (library->targets[i].vendor == WB_VENDOR_SIM && !strcmp(library->targets[i].name, name)) {
      *place = (wb_place){.ordinal = i, .identity = (uint64_t)i};
      return WB_OK;
    }
  wb_fail(WB_NO_CODE, "%s has no simulator '%s'. It has:", library->name, name);
  for (int i = 0; i < library->target_count; i++)
    if (library->targets[i].vendor == WB_VENDOR_SIM) wb_append(" %s", library->targets[i].name);
  return WB_NO_CODE;
}

static wb_status describe(wb_place *place, wb_properties *properties) {
  const wb_target *target = &wb_this_library.targets[place->ordinal];
  snprintf(properties->name, sizeof properties->name, "the simulator");
  snprintf(properties->architecture, sizeof properties->architecture, "%s", target->name);
  properties->warp_size = target->warp_size;
  properties->multiprocessors = MULTIPROCESSORS;
  properties->max_shared_bytes = target->max_shared_bytes;
  return WB_OK;
}

static wb_status enter(const wb_device *device, int *previous) {
  (void)device;
  *previous = WB_NONE;
  return WB_OK;
}

static wb_status load(wb_module *module) {
  (void)module; /* its code is linked into the library */
  return WB_OK;
}

static wb_status find_function(const wb_module *module, int entry, const char *symbol,
                               void **handle, int64_t *static_shared_bytes) {
  (void)symbol;
  *handle = (void *)module->code->simulated[entry];
  *static_shared_bytes = 0; /* the simulator counts it as the kernel runs */
  return WB_OK;
}

static wb_status zero(void *pointer, size_t bytes, void *stream) {
  (void)stream;
  memset(pointer, 0, bytes);
  return WB_OK;
}

static wb_status launch(const wb_device *device, wb_function *function,
                        const wb_geometry *geometry, void **params, void *stream) {
  (void)stream;
  const int64_t *grid = geometry->grid, *block = geometry->block;
  void *entry = function->handle;
  const wb_sim_launch simulated = {
      .entry = (wb_sim_entry)entry,
      .params = params,
      .grid = {grid[0], grid[1], grid[2]},
      .block = {block[0], block[1], block[2]},
      .warp_size = device->properties.warp_size,
      .dynamic_shared_bytes = geometry->shared_bytes,
      .max_shared_bytes = device->properties.max_shared_bytes,
  };
  char message[8192];
  if (wb_sim_run(&simulated, message, sizeof message)) return WB_OK;
  return wb_fail(WB_SIMULATOR_FAULT, "on %s, %s", device->properties.architecture, message);
}

const wb_backend wb_simulator_backend = {
    .vendor = WB_VENDOR_SIM,
    .vendor_name = "sim",
    .max_block_depth = 64,
    .counts_threads_in_32_bits = true,
    .open = open_simulator,
    .locate = locate,
    .describe = describe,
    .enter = enter,
    .load = load,
    .find_function = find_function,
    .zero = zero,
    .launch = launch,
};
