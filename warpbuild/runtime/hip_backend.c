#define _GNU_SOURCE
#include "hip_backend.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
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

static int copy_path_if_hip(struct dl_phdr_info *object, size_t size, void *path) {
  (void)size;
  const char *slash = strrchr(object->dlpi_name, '/');
  const char *name = slash ? slash + 1 : object->dlpi_name;
  /* auditwheel renames a bundled copy to libamdhip64-<hash>.so. */
  if (strncmp(name, "libamdhip64.so", 14) && strncmp(name, "libamdhip64-", 12)) return 0;
  snprintf(path, PATH_MAX, "%s", object->dlpi_name);
  return 1;
}

/* A later failure is reported only if it says more than that the file is missing. */
static void *try_open(const char *path, bool first) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const char *cause = library ? NULL : dlerror();
  if (cause && (first || strncmp(cause, path, strlen(path))))
    wb_fail(WB_DRIVER_ERROR, "no HIP runtime was found: %s", cause);
  return library;
}

/* A copy that is already loaded comes first: another would not share torch's streams. */
static void *find_runtime(char *path) {
  static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                      "libamdhip64.so"};
  const char *chosen = getenv("WARPBUILD_HIP_RUNTIME");
  if (chosen && *chosen) snprintf(path, PATH_MAX, "%s", chosen);
  if ((chosen && *chosen) || dl_iterate_phdr(copy_path_if_hip, path)) return try_open(path, true);

  const char *const roots[] = {"", getenv("ROCM_PATH"), "/opt/rocm"};
  for (size_t root = 0; root < sizeof roots / sizeof *roots; root++)
    for (size_t name = 0; roots[root] && name < sizeof names / sizeof *names; name++) {
      snprintf(path, PATH_MAX, "%s%s%s", roots[root], *roots[root] ? "/lib/" : "", names[name]);
      void *library = try_open(path, root == 0 && name == 0);
      if (library) return library;
    }
  return NULL;
}

static wb_status open_runtime(void) {
  char path[PATH_MAX];
  void *library = find_runtime(path);
  if (!library) {
    wb_append(". Install ROCm 5.7 or later, or set WARPBUILD_HIP_RUNTIME to its libamdhip64.so.");
    return WB_DRIVER_ERROR;
  }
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
static wb_status load(wb_module *module) {
  const wb_code *code = module->code;
  uint8_t *image = malloc(code->size);
  if (!image) return wb_fail(WB_DRIVER_ERROR, "out of memory");
  if (!wb_inflate(code->packed, code->packed_size, image, code->size) ||
      memcmp(image, "\177ELF", 4)) {
    free(image);
    return wb_fail(WB_NO_CODE, "the library's copy of it is damaged");
  }
  const int error = hip.ModuleLoadData(&module->handle, image);
  if (error) {
    free(image);
    failed("hipModuleLoadData", error);
    return wb_is_refusal(error) ? WB_NO_CODE : WB_DRIVER_ERROR;
  }
  module->image = image;
  return WB_OK;
}

static wb_status find_function(const wb_module *module, int entry, const char *symbol,
                               void **handle, int64_t *static_shared_bytes) {
  (void)entry;
  int bytes = 0;
  CALL(ModuleGetFunction, handle, module->handle, symbol);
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
                        void **params, void *stream) {
  (void)device;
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
