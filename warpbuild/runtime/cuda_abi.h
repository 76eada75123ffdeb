/* The part of CUDA's driver API that the runtime uses, declared here so that it needs no toolkit.
 * The comment on each number is its real name, by which a test compares it with cuda.h. */
#pragma once

#include <stddef.h>

enum {
  WB_CU_NOT_INITIALIZED = 3, /* CUDA_ERROR_NOT_INITIALIZED */
  WB_CU_STUB_LIBRARY = 34,   /* CUDA_ERROR_STUB_LIBRARY */
  WB_CU_NO_DEVICE = 100,     /* CUDA_ERROR_NO_DEVICE */
};

enum {
  WB_CU_WARP_SIZE = 10,         /* CU_DEVICE_ATTRIBUTE_WARP_SIZE */
  WB_CU_MULTIPROCESSORS = 16,   /* CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT */
  WB_CU_MAJOR = 75,             /* CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR */
  WB_CU_MINOR = 76,             /* CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR */
  WB_CU_MAX_SHARED_OPT_IN = 97, /* CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN */
};

enum {
  WB_CU_STATIC_SHARED_BYTES = 1,      /* CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES */
  WB_CU_MAX_DYNAMIC_SHARED_BYTES = 8, /* CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES */
};

enum {
  WB_CU_OVERLAPS_EARLIER = 6, /* CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION */
};

/* CUlaunchAttribute */
typedef struct __attribute__((aligned(8))) {
  int id, padding, value;
  char rest_of_value[60];
} wb_cu_attribute;

/* CUlaunchConfig */
typedef struct {
  unsigned grid[3], block[3], shared_bytes;
  void *stream;
  const wb_cu_attribute *attributes;
  unsigned attribute_count;
} wb_cu_launch;

/* The name without "cu", the suffix of its symbol, and its parameters. Each returns an error. */
#define WB_CUDA_FUNCTIONS(X)                                                                       \
  X(Init, "", (unsigned flags))                                                                    \
  X(DriverGetVersion, "", (int *version))                                                          \
  X(GetErrorString, "", (int error, const char **text))                                            \
  X(DeviceGetCount, "", (int *count))                                                              \
  X(DeviceGetName, "", (char *name, int capacity, int device))                                     \
  X(DeviceGetAttribute, "", (int *value, int attribute, int device))                               \
  X(DevicePrimaryCtxRetain, "", (void **context, int device))                                      \
  X(CtxGetCurrent, "", (void **context))                                                           \
  X(CtxGetDevice, "", (int *device))                                                               \
  X(CtxGetId, "", (void *context, unsigned long long *id))                                         \
  X(CtxPushCurrent, "_v2", (void *context))                                                        \
  X(CtxPopCurrent, "_v2", (void **context))                                                        \
  X(StreamGetCtx, "", (void *stream, void **context))                                              \
  X(StreamSynchronize, "", (void *stream))                                                         \
  X(ModuleLoadData, "", (void **module, const void *image))                                        \
  X(ModuleGetFunction, "", (void **function, void *module, const char *name))                      \
  X(FuncGetAttribute, "", (int *value, int attribute, void *function))                             \
  X(FuncSetAttribute, "", (void *function, int attribute, int value))                              \
  X(MemsetD8Async, "",                                                                             \
    (unsigned long long pointer, unsigned char value, size_t bytes, void *stream))                 \
  X(LaunchKernelEx, "", (const wb_cu_launch *launch, void *function, void **params, void **extra)) \
  X(LaunchKernel, "",                                                                              \
    (void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,          \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **params,       \
     void **extra))
