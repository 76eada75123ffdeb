#include "cuda_backend.h"

#include <stdio.h>
#include <stdlib.h>

#include "cuda_abi.h"
#include "driver.h"
#include "error.h"

enum { SHARED_WITHOUT_OPT_IN = 48 * 1024, MAX_DEVICES = 256 };

#define POINTER(name, version, parameters) int(*name) parameters;
static struct {
  WB_CUDA_FUNCTIONS(POINTER)
} cu;

#define SYMBOL(name, version, parameters) {"cu" #name version, &cu.name, false},
static const wb_symbol symbols[] = {WB_CUDA_FUNCTIONS(SYMBOL){0}};

/* Where wb/steps.h waits, and the first driver whose graphs can hold such a launch. */
enum { FIRST_CAPABILITY_TO_OVERLAP = 90, FIRST_DRIVER_TO_OVERLAP = 12030 };

static char driver[512];
static int version;

WB_COLD static wb_status failed(const char *function, int error) {
  const char *text = NULL;
  cu.GetErrorString(error, &text);
  return wb_fail(WB_DRIVER_ERROR, "%s failed: %s (%d)", function, text ? text : "unknown error",
                 error);
}

#define CALL(name, ...)                                               \
  do {                                                                \
    const int error = cu.name(__VA_ARGS__);                           \
    if (__builtin_expect(error, 0)) return failed("cu" #name, error); \
  } while (0)

static wb_status open_driver(void) {
  wb_library_file file;
  void *library;
  const char *path = file.path;
  WB_TRY(
      wb_open_driver("NVIDIA driver", "WARPBUILD_CUDA_DRIVER", &wb_system.cuda, &file, &library));
  WB_TRY(wb_bind_symbols(library, path, symbols));
  int error = cu.Init(0);
  if (!error) error = cu.DriverGetVersion(&version);
  snprintf(driver, sizeof driver, "CUDA %d.%d (%.400s)", version / 1000, version % 1000 / 10, path);
  if (!error) return WB_OK;
  if (error == WB_CU_STUB_LIBRARY)
    return wb_fail(WB_DRIVER_ERROR,
                   "%s is the CUDA toolkit's stub, not a driver. Take its `stubs` folder out of "
                   "LD_LIBRARY_PATH.",
                   path);
  failed("cuInit", error);
  if (error == WB_CU_NOT_INITIALIZED && wb_system.has_fork)
    wb_append(". CUDA does not survive a fork: start workers with the \"spawn\" method.");
  if (error == WB_CU_NO_DEVICE && getenv("CUDA_VISIBLE_DEVICES"))
    wb_append(". CUDA_VISIBLE_DEVICES is \"%s\".", getenv("CUDA_VISIBLE_DEVICES"));
  return WB_DRIVER_ERROR;
}

static wb_status count_devices(int *count) {
  CALL(DeviceGetCount, count);
  return WB_OK;
}

/* Retained for good, and again if the program has reset it. */
static wb_status locate_primary(int ordinal, wb_place *place) {
  static _Atomic(void *) retained[MAX_DEVICES];
  if (ordinal >= MAX_DEVICES) return wb_fail(WB_INVALID_ARGUMENT, "no CUDA device %d", ordinal);
  unsigned long long id = 0;
  void *context = retained[ordinal];
  if (!context || cu.CtxGetId(context, &id)) {
    CALL(DevicePrimaryCtxRetain, &context, ordinal);
    CALL(CtxGetId, context, &id);
    retained[ordinal] = context;
  }
  *place = (wb_place){ordinal, context, id, false};
  return WB_OK;
}

static wb_status locate(const wb_queue *queue, wb_place *place) {
  void *context = NULL;
  int ordinal = WB_NONE;
  if (wb_is_default_stream(queue->stream)) {
    CALL(CtxGetCurrent, &context);
    if (context && queue->device >= 0) CALL(CtxGetDevice, &ordinal);
    if (!context || (queue->device >= 0 && ordinal != queue->device))
      return locate_primary(queue->device >= 0 ? queue->device : 0, place);
  } else {
    CALL(StreamGetCtx, queue->stream, &context);
  }
  unsigned long long id = 0;
  CALL(CtxGetId, context, &id);
  *place = (wb_place){ordinal, context, id, wb_is_default_stream(queue->stream)};
  return WB_OK;
}

static wb_status describe(wb_place *place, wb_properties *properties) {
  if (place->ordinal == WB_NONE) {
    void *popped;
    CALL(CtxPushCurrent, place->context);
    const int error = cu.CtxGetDevice(&place->ordinal);
    cu.CtxPopCurrent(&popped);
    if (error) return failed("cuCtxGetDevice", error);
  }
  const int device = place->ordinal;
  int major, minor, shared;
  CALL(DeviceGetName, properties->name, sizeof properties->name, device);
  CALL(DeviceGetAttribute, &major, WB_CU_MAJOR, device);
  CALL(DeviceGetAttribute, &minor, WB_CU_MINOR, device);
  CALL(DeviceGetAttribute, &shared, WB_CU_MAX_SHARED_OPT_IN, device);
  CALL(DeviceGetAttribute, &properties->warp_size, WB_CU_WARP_SIZE, device);
  CALL(DeviceGetAttribute, &properties->multiprocessors, WB_CU_MULTIPROCESSORS, device);
  properties->capability = 10 * major + minor;
  properties->max_shared_bytes = shared;
  snprintf(properties->architecture, sizeof properties->architecture, "sm_%d%d", major, minor);
  return WB_OK;
}

static wb_status enter(const wb_device *device, int *previous) {
  void *current = NULL;
  *previous = WB_NONE;
  CALL(CtxGetCurrent, &current);
  if (current == device->place.context) return WB_OK;
  CALL(CtxPushCurrent, device->place.context);
  *previous = 0;
  return WB_OK;
}

static void leave(int previous) {
  (void)previous; /* the driver keeps a stack */
  void *popped;
  cu.CtxPopCurrent(&popped);
}

static wb_status load(const wb_part *part, wb_loaded *loaded) {
  const int error = cu.ModuleLoadData(&loaded->handle, part->packed);
  if (!error) return WB_OK;
  failed("cuModuleLoadData", error);
  return wb_is_refusal(error) ? WB_NO_CODE : WB_DRIVER_ERROR;
}

static wb_status find_function(const wb_loaded *loaded, const char *symbol, void **handle,
                               int64_t *static_shared_bytes) {
  int bytes = 0;
  CALL(ModuleGetFunction, handle, loaded->handle, symbol);
  CALL(FuncGetAttribute, &bytes, WB_CU_STATIC_SHARED_BYTES, *handle);
  *static_shared_bytes = bytes;
  return WB_OK;
}

static wb_status zero(void *pointer, size_t bytes, void *stream) {
  CALL(MemsetD8Async, (uintptr_t)pointer, 0, bytes, stream);
  return WB_OK;
}

static wb_status launch(const wb_device *device, wb_function *function, const wb_geometry *geometry,
                        bool follows_a_step, void **params, void *stream) {
  const int64_t *grid = geometry->grid, *block = geometry->block;
  if (function->static_shared_bytes + geometry->shared_bytes > SHARED_WITHOUT_OPT_IN &&
      !function->opted_in) {
    /* Always the device's whole allowance, so that racing threads set the same value. */
    const int64_t most = device->properties.max_shared_bytes - function->static_shared_bytes;
    CALL(FuncSetAttribute, function->handle, WB_CU_MAX_DYNAMIC_SHARED_BYTES, (int)most);
    function->opted_in = true;
  }
  if (follows_a_step && function->target->capability >= FIRST_CAPABILITY_TO_OVERLAP &&
      version >= FIRST_DRIVER_TO_OVERLAP) {
    static const wb_cu_attribute overlap = {.id = WB_CU_OVERLAPS_EARLIER, .value = 1};
    const wb_cu_launch settings = {{grid[0], grid[1], grid[2]},
                                   {block[0], block[1], block[2]},
                                   geometry->shared_bytes,
                                   stream,
                                   &overlap,
                                   1};
    CALL(LaunchKernelEx, &settings, function->handle, params, NULL);
    return WB_OK;
  }
  CALL(LaunchKernel, function->handle, grid[0], grid[1], grid[2], block[0], block[1], block[2],
       geometry->shared_bytes, stream, params, NULL);
  return WB_OK;
}

static wb_status wait_for(void *stream) {
  CALL(StreamSynchronize, stream);
  return WB_OK;
}

const wb_backend wb_cuda_backend = {
    .vendor = WB_VENDOR_NVIDIA,
    .vendor_name = "nvidia",
    .driver = driver,
    .max_block_depth = 64,
    .open = open_driver,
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
