#include "hip_backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"
#include "error.h"
#include "hip_abi.h"
#include "inflate.h"

#define POINTER(result, name, optional, parameters) result(*name) parameters;
static struct {
  WB_HIP_FUNCTIONS(POINTER)
} hip;

#define SYMBOL(result, name, optional, parameters) {"hip" #name, &hip.name, optional},
static const wb_symbol symbols[] = {WB_HIP_FUNCTIONS(SYMBOL){0}};

static char driver[512];

WB_COLD static wb_status failed(const char *function, int error) {
  hip.GetLastError(); /* or the host framework would find it in its next check */
  return wb_fail(WB_DRIVER_ERROR, "%s failed: %s (%d)", function, hip.GetErrorString(error), error);
}

#define CALL(name, ...)                                                \
  do {                                                                 \
    const int error = hip.name(__VA_ARGS__);                           \
    if (__builtin_expect(error, 0)) return failed("hip" #name, error); \
  } while (0)

static wb_status open_runtime(void) {
  wb_library_file file;
  void *library;
  const char *path = file.path;
  WB_TRY(wb_open_driver("HIP runtime", "WARPBUILD_HIP_RUNTIME", &wb_system.hip, &file, &library));
  WB_TRY(wb_bind_symbols(library, path, symbols));
  if (!hip.GetDeviceProperties && !hip.GetDevicePropertiesR0600)
    return wb_fail(WB_DRIVER_ERROR, "%s has no hipGetDeviceProperties that is known here", path);
  int count, version;
  CALL(GetDeviceCount, &count);
  CALL(RuntimeGetVersion, &version);
  snprintf(driver, sizeof driver, "HIP %d.%d (%.400s)", version / 10000000, version / 100000 % 100,
           path);
  return WB_OK;
}

static wb_status count_devices(int *count) {
  CALL(GetDeviceCount, count);
  return WB_OK;
}

static wb_status locate(const wb_queue *queue, wb_place *place) {
  int ordinal = queue->device;
  if (!wb_is_default_stream(queue->stream)) CALL(StreamGetDevice, queue->stream, &ordinal);
  if (ordinal < 0) CALL(GetDevice, &ordinal);
  *place = (wb_place){.ordinal = ordinal, .identity = (uint64_t)ordinal};
  return WB_OK;
}

static wb_status describe(wb_place *place, wb_properties *properties) {
  _Alignas(8) char raw[WB_HIP_PROPERTIES_CAPACITY] = {0};
  const int device = place->ordinal;
  const char *architecture = raw + WB_HIP_ARCHITECTURE_IN_ROCM_5;
  if (hip.GetDevicePropertiesR0600) {
    CALL(GetDevicePropertiesR0600, raw, device);
    architecture = raw + WB_HIP_ARCHITECTURE_IN_ROCM_6;
  } else {
    CALL(GetDeviceProperties, raw, device);
  }
  snprintf(properties->name, sizeof properties->name, "%.255s", raw);
  snprintf(properties->architecture, sizeof properties->architecture, "%.255s", architecture);
  int shared;
  CALL(DeviceGetAttribute, &shared, WB_HIP_MAX_SHARED_PER_BLOCK, device);
  CALL(DeviceGetAttribute, &properties->warp_size, WB_HIP_WARP_SIZE, device);
  CALL(DeviceGetAttribute, &properties->multiprocessors, WB_HIP_MULTIPROCESSORS, device);
  properties->max_shared_bytes = shared;
  return WB_OK;
}

static wb_status enter(const wb_device *device, int *previous) {
  int current;
  *previous = WB_NONE;
  CALL(GetDevice, &current);
  if (current == device->place.ordinal) return WB_OK;
  CALL(SetDevice, device->place.ordinal);
  *previous = current;
  return WB_OK;
}

static void leave(int previous) { hip.SetDevice(previous); }

/* Every ROCm takes a bare ELF. It must be on the heap, and stay there: HIP keeps pointing into
 * it, and would reopen the file behind a mapped one by its name. */
static wb_status load(const wb_part *part, wb_loaded *loaded) {
  uint8_t *image = malloc(part->size);
  if (!image) return wb_fail(WB_DRIVER_ERROR, "out of memory");
  if (!wb_inflate(part->packed, part->packed_size, image, part->size) ||
      memcmp(image, "\177ELF", 4)) {
    free(image);
    return wb_fail(WB_NO_CODE, "the library's copy of it is damaged");
  }
  const int error = hip.ModuleLoadData(&loaded->handle, image);
  if (error) {
    free(image);
    failed("hipModuleLoadData", error);
    return wb_is_refusal(error) ? WB_NO_CODE : WB_DRIVER_ERROR;
  }
  loaded->image = image;
  return WB_OK;
}

static wb_status find_function(const wb_loaded *loaded, const char *symbol, void **handle,
                               int64_t *static_shared_bytes) {
  int bytes = 0;
  CALL(ModuleGetFunction, handle, loaded->handle, symbol);
  CALL(FuncGetAttribute, &bytes, WB_HIP_STATIC_SHARED_BYTES, *handle);
  *static_shared_bytes = bytes;
  return WB_OK;
}

/* hipStreamLegacy is another name for the null stream. Older HIPs take it for a pointer. */
static void *portable(void *stream) {
  return (uintptr_t)stream == WB_LEGACY_STREAM ? NULL : stream;
}

static wb_status zero(void *pointer, size_t bytes, void *stream) {
  CALL(MemsetAsync, pointer, 0, bytes, portable(stream));
  return WB_OK;
}

static wb_status launch(const wb_device *device, wb_function *function, const wb_geometry *geometry,
                        bool follows_a_step, void **params, void *stream) {
  (void)device, (void)follows_a_step;
  const int64_t *grid = geometry->grid, *block = geometry->block;
  /* A kernel with dynamic shared memory lists its size as a hidden argument. Before ROCm 6.1, HIP
   * does not know that one, and reads it from here as if it were the kernel's last parameter. */
  uint32_t shared_bytes = geometry->shared_bytes;
  params[function->parameter_count] = &shared_bytes;
  CALL(ModuleLaunchKernel, function->handle, grid[0], grid[1], grid[2], block[0], block[1],
       block[2], shared_bytes, portable(stream), params, NULL);
  return WB_OK;
}

static wb_status wait_for(void *stream) {
  CALL(StreamSynchronize, portable(stream));
  return WB_OK;
}

const wb_backend wb_hip_backend = {
    .vendor = WB_VENDOR_AMD,
    .vendor_name = "amd",
    .driver = driver,
    .max_block_depth = WB_MAX_THREADS,
    .counts_threads_in_32_bits = true,
    .open = open_runtime,
    .count = count_devices,
    .locate = locate,
    .describe = describe,
    .enter = enter,
    .leave = leave,
    .load = load,
    .find_function = find_function,
    .zero = zero,
    .launch = launch,
    .wait = wait_for,
};
