#include "simulated.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "sim/sim.h"

/* Few, so that a loop over the device's multiprocessors goes round more than once. */
enum { MULTIPROCESSORS = 4 };

/* Around a checked call's scratch, so that an index out of range finds no other tensor. */
enum { SCRATCH_MARGIN = 4096 };

/* Regions of the dispatcher's own: the arguments, the call, and the pointers into those. */
enum { OWN_REGIONS = 3 };

/* What `launch` gets for a stream. */
typedef struct {
  wb_sim_trial trial;
  size_t parameter_count, region_count;
  wb_sim_region regions[WB_MAX_ITEMS + OWN_REGIONS];
} supervision;

static wb_status open_simulator(void) { return WB_OK; }

static wb_status locate(const wb_queue *queue, wb_place *place) {
  const wb_library *library = &wb_this_library;
  const char *name = queue->target ? queue->target : "";
  /* Private to `warpbuild test`, which also plans calls as a large card would. */
  const char *asked = getenv("_WARPBUILD_SIM_MULTIPROCESSORS");
  const uint64_t multiprocessors = asked && atoi(asked) > 0 ? atoi(asked) : MULTIPROCESSORS;
  for (int i = 0; i < library->target_count; i++)
    if (library->targets[i].vendor == WB_VENDOR_SIM && !strcmp(library->targets[i].name, name)) {
      *place = (wb_place){.ordinal = i, .identity = multiprocessors << 32 | (uint64_t)i};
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
  properties->multiprocessors = (int)(place->identity >> 32);
  properties->max_shared_bytes = target->max_shared_bytes;
  return WB_OK;
}

static wb_status enter(const wb_device *device, int *previous) {
  (void)device;
  *previous = WB_NONE;
  return WB_OK;
}

static wb_status zero(void *pointer, size_t bytes, void *stream) {
  (void)stream;
  memset(pointer, 0, bytes);
  return WB_OK;
}

static wb_status launch(const wb_device *device, wb_function *function, const wb_geometry *geometry,
                        bool follows_a_step, void **params, void *stream) {
  (void)follows_a_step;
  supervision *call = stream;
  call->regions[call->region_count] =
      (wb_sim_region){.start = (char *)params, .bytes = call->parameter_count * sizeof *params};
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
      .trial = call->trial,
      .regions = call->regions,
      .region_count = call->region_count + 1,
  };
  char message[8192];
  if (wb_sim_run(&simulated, message, sizeof message)) return WB_OK;
  return wb_fail(WB_SIMULATOR_FAULT, "on %s, %s", device->properties.architecture, message);
}

/* From a tensor's lowest element to its highest. */
static wb_sim_region region_of(const wb_kernel *kernel, int index, const void *args,
                               const wb_call *call) {
  const wb_tensor *tensor = &kernel->tensors[index];
  const bool scratch = tensor->role == WB_SCRATCH;
  wb_sim_region region = {
      .name = tensor->name,
      .start = scratch ? call->scratch[index] : WB_FIELD(void *const, args, tensor->offset),
      .bytes = call->bytes[index],
      .writable = tensor->role != WB_IN,
  };
  if (!tensor->zeroed && (scratch || tensor->role == WB_OUT))
    region.undefined = scratch ? WB_SIM_FRESH_SCRATCH : WB_SIM_FRESH_OUTPUT;
  if (!tensor->strided || !region.start || !region.bytes) return region;
  const wb_shape *shape = &call->shapes[index];
  region.bytes = wb_sizeof(shape->dtype);
  for (int d = 0; d < tensor->rank; d++) {
    const int64_t stride = (&WB_FIELD(const int64_t, args, tensor->stride_offset))[d];
    const int64_t reach = (shape->extents[d] - 1) * stride * wb_sizeof(shape->dtype);
    if (reach < 0) region.start += reach;
    region.bytes += llabs(reach);
  }
  return region;
}

/* In the caller's workspace, each scratch tensor starts where the last one ends. */
static wb_status spread_scratch(const wb_kernel *kernel, wb_call *call, void **memory) {
  const size_t margins = 2 * (kernel->tensor_count + 1) * SCRATCH_MARGIN;
  if (posix_memalign(memory, SCRATCH_MARGIN, call->workspace_bytes + margins))
    return wb_fail(WB_SIMULATOR_FAULT, "cannot allocate %zu bytes of scratch",
                   call->workspace_bytes);
  char *next = (char *)*memory + SCRATCH_MARGIN;
  for (int i = 0; i < kernel->tensor_count; i++) {
    if (kernel->tensors[i].role != WB_SCRATCH || !call->bytes[i]) continue;
    call->scratch[i] = next;
    next += (call->bytes[i] / SCRATCH_MARGIN + 2) * SCRATCH_MARGIN;
  }
  return WB_OK;
}

static wb_status supervise(const wb_kernel *kernel, const void *args, wb_call *call,
                           wb_enqueue enqueue) {
  void *scratch = NULL;
  if (call->target->checked && call->workspace_bytes)
    WB_TRY(spread_scratch(kernel, call, &scratch));
  supervision stream = {
      .trial = wb_sim_current_trial(),
      .parameter_count = kernel->cases[call->variant->case_index].parameter_count,
  };
  for (int i = 0; i < kernel->tensor_count; i++) {
    const wb_sim_region region = region_of(kernel, i, args, call);
    if (!region.start) continue;
    stream.regions[stream.region_count++] = region;
    if (region.undefined == WB_SIM_FRESH_SCRATCH)
      memset(call->scratch[i], wb_sim_poison(&stream.trial, region.undefined), region.bytes);
  }
  stream.regions[stream.region_count++] =
      (wb_sim_region){.start = args, .bytes = kernel->args_size};
  stream.regions[stream.region_count++] =
      (wb_sim_region){.start = (char *)call, .bytes = sizeof *call};
  const wb_status status = enqueue(kernel, args, &stream, call);
  free(scratch);
  return status;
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
    .zero = zero,
    .launch = launch,
    .supervise = supervise,
    .work = wb_sim_work,
};
