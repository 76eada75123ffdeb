/* A stand-in for libcuda. A context's handle is its number; the first are the primary ones. */
#include "standin.h"

enum { FIRST_EXTRA_CONTEXT = 300, SHARED_WITHOUT_OPT_IN = 48 * 1024 };

int standin_version = 13000;

static _Thread_local intptr_t stack[16];
static _Thread_local int depth;
static _Atomic unsigned long long generation;

static int current(void) { return depth ? (int)stack[depth - 1] : 0; }
static int device_of(intptr_t context) { return (int)(context % FIRST_EXTRA_CONTEXT) - 1; }

__attribute__((constructor)) static void start(void) { add_listed_devices("sm_"); }

int standin_current(void) { return current(); }
/* Every context is destroyed, and a new one takes its address. */
void standin_recreate_contexts(void) { generation += 1000; }

int cuInit(unsigned flags) {
  record("{\"event\": \"init\"}\n");
  return flags ? INVALID_VALUE : standin_init_error;
}

int cuDriverGetVersion(int *version) { return *version = standin_version, 0; }
int cuGetErrorString(int error, const char **text) {
  return *text = error ? "stand-in error" : "", 0;
}
int cuDeviceGetCount(int *count) { return *count = device_count, 0; }

int cuDeviceGetName(char *name, int capacity, int ordinal) {
  snprintf(name, capacity, "Stand-in %d", ordinal);
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int ordinal) {
  const int capability = atoi(devices[ordinal].architecture + 3);
  switch (attribute) {
    case WB_CU_WARP_SIZE: return *value = devices[ordinal].warp_size, 0;
    case WB_CU_MULTIPROCESSORS: return *value = MULTIPROCESSORS, 0;
    case WB_CU_MAJOR: return *value = capability / 10, 0;
    case WB_CU_MINOR: return *value = capability % 10, 0;
    case WB_CU_MAX_SHARED_OPT_IN: return *value = devices[ordinal].shared_bytes, 0;
    default: return INVALID_VALUE;
  }
}

int cuDevicePrimaryCtxRetain(intptr_t *context, int ordinal) {
  if (ordinal >= device_count) return INVALID_DEVICE;
  record("{\"event\": \"retain\", \"device\": %d}\n", ordinal);
  return *context = ordinal + 1, 0;
}

int cuCtxGetCurrent(intptr_t *context) { return *context = current(), 0; }
int cuCtxGetDevice(int *ordinal) {
  return *ordinal = device_of(current()), depth ? 0 : WB_INVALID_CONTEXT;
}
int cuCtxGetId(intptr_t context, unsigned long long *id) { return *id = generation + context, 0; }
int cuCtxPushCurrent_v2(intptr_t context) { return stack[depth++] = context, 0; }
int cuCtxPopCurrent_v2(intptr_t *context) { return *context = stack[--depth], 0; }
int cuStreamGetCtx(void *stream, intptr_t *context) { return *context = owner_of(stream) + 1, 0; }

static int owner(void) { return (int)generation + current(); }

int cuModuleLoadData(module **loaded, const uint8_t *image) {
  uint64_t payload;
  memcpy(&payload, image + 8, sizeof payload);
  if (!depth) return WB_INVALID_CONTEXT;
  if (memcmp(image, "\x50\xed\x55\xba", 4) || (uintptr_t)image % 8) return INVALID_IMAGE;
  return load(loaded, image, 16 + payload, owner(), device_of(current()));
}

int cuModuleGetFunction(function **found, const module *from, const char *name) {
  return from->owner == owner() ? get_function(found, from, name) : INVALID_HANDLE;
}

int cuFuncGetAttribute(int *value, int attribute, const function *asked) {
  *value = standin_static_shared;
  return attribute == WB_CU_STATIC_SHARED_BYTES && asked ? 0 : INVALID_VALUE;
}

int cuFuncSetAttribute(function *changed, int attribute, int value) {
  if (attribute != WB_CU_MAX_DYNAMIC_SHARED_BYTES ||
      value + standin_static_shared > devices[device_of(current())].shared_bytes)
    return INVALID_VALUE;
  record("{\"event\": \"opt_in\", \"device\": %d}\n", device_of(current()));
  __atomic_store_n(&changed->max_dynamic_shared, value, __ATOMIC_SEQ_CST);
  return 0;
}

int cuMemsetD8Async(void *pointer, unsigned char value, size_t bytes, void *stream) {
  return !depth ? WB_INVALID_CONTEXT : value ? INVALID_VALUE : clear(pointer, bytes, stream);
}

int cuStreamSynchronize(void *stream) {
  return depth ? wait_for(stream, device_of(current())) : WB_INVALID_CONTEXT;
}

int cuLaunchKernel(function *launched, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                   void *stream, void **params, void **extra) {
  if (launched->module->owner != owner()) return INVALID_HANDLE;
  if (!is_default(stream) && owner_of(stream) + 1 != current()) return INVALID_HANDLE;
  if (extra || ((int)shared + standin_static_shared > SHARED_WITHOUT_OPT_IN &&
                (int)shared > __atomic_load_n(&launched->max_dynamic_shared, __ATOMIC_SEQ_CST)))
    return INVALID_VALUE;
  return launch(launched, (unsigned[]){grid_x, grid_y, grid_z},
                (unsigned[]){block_x, block_y, block_z}, shared, stream, params,
                device_of(current()));
}

/* As cuda.h lays them out. */
typedef struct {
  int id, padding, value[16];
} launch_attribute;

typedef struct {
  unsigned grid[3], block[3], shared;
  void *stream;
  const launch_attribute *attributes;
  unsigned count;
} launch_config;

int cuLaunchKernelEx(const launch_config *config, function *launched, void **params, void **extra) {
  if (config->count != 1 || config->attributes->id != WB_CU_OVERLAPS_EARLIER) return INVALID_VALUE;
  if (config->attributes->value[0]) record("{\"event\": \"overlap\"}\n");
  const unsigned *grid = config->grid, *block = config->block;
  return cuLaunchKernel(launched, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                        config->shared, config->stream, params, extra);
}
