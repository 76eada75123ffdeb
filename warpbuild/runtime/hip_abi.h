/* The part of HIP's runtime API that the runtime uses, declared here so that it needs no ROCm.
 * The comment on each number is its real name, by which a test compares it with HIP's headers. */
#pragma once

#include <stddef.h>

enum {
  WB_HIP_MULTIPROCESSORS = 63,      /* hipDeviceAttributeMultiprocessorCount */
  WB_HIP_MAX_SHARED_PER_BLOCK = 74, /* hipDeviceAttributeMaxSharedMemoryPerBlock */
  WB_HIP_WARP_SIZE = 87,            /* hipDeviceAttributeWarpSize */
  WB_HIP_STATIC_SHARED_BYTES = 1,   /* HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES */
};

/* Each version of hipDeviceProp_t has its own layout. The product's name is at 0 in both. */
enum {
  WB_HIP_ARCHITECTURE_IN_ROCM_5 = 396,  /* offsetof(hipDeviceProp_tR0000, gcnArchName) */
  WB_HIP_ARCHITECTURE_IN_ROCM_6 = 1160, /* offsetof(hipDeviceProp_tR0600, gcnArchName) */
};
#define WB_HIP_PROPERTIES_CAPACITY 4096

/* The result, the name without "hip", whether some ROCm lacks it, and its parameters. */
#define WB_HIP_FUNCTIONS(X)                                                                  \
  X(const char *, GetErrorString, false, (int error))                                        \
  X(int, GetLastError, false, (void))                                                        \
  X(int, RuntimeGetVersion, false, (int *version))                                           \
  X(int, GetDeviceCount, false, (int *count))                                                \
  X(int, GetDevice, false, (int *device))                                                    \
  X(int, SetDevice, false, (int device))                                                     \
  X(int, GetDeviceProperties, true, (void *properties, int device))                          \
  X(int, GetDevicePropertiesR0600, true, (void *properties, int device))                     \
  X(int, DeviceGetAttribute, false, (int *value, int attribute, int device))                 \
  X(int, StreamGetDevice, false, (void *stream, int *device))                                \
  X(int, StreamSynchronize, false, (void *stream))                                           \
  X(int, ModuleLoadData, false, (void **module, const void *image))                          \
  X(int, ModuleGetFunction, false, (void **function, void *module, const char *name))        \
  X(int, FuncGetAttribute, false, (int *value, int attribute, void *function))               \
  X(int, MemsetAsync, false, (void *pointer, int value, size_t bytes, void *stream))         \
  X(int, ModuleLaunchKernel, false,                                                          \
    (void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,    \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **params, \
     void **extra))
