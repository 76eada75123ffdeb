/* The layouts of DLPack 1.3 that the binding reads.
 * The comment on each number is its real name, by which a test compares it with dlpack.h. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
  DL_CPU = 1,           /* kDLCPU */
  DL_CUDA = 2,          /* kDLCUDA */
  DL_CUDA_HOST = 3,     /* kDLCUDAHost */
  DL_ROCM = 10,         /* kDLROCM */
  DL_ROCM_HOST = 11,    /* kDLROCMHost */
  DL_CUDA_MANAGED = 13, /* kDLCUDAManaged */
};

enum {
  DL_MAJOR_VERSION = 1, /* DLPACK_MAJOR_VERSION */
  DL_READ_ONLY = 1,     /* DLPACK_FLAG_BITMASK_READ_ONLY */
  DL_IS_COPY = 2,       /* DLPACK_FLAG_BITMASK_IS_COPIED */
};

typedef struct {
  void *data;
  int32_t device_type, device_id;
  int32_t ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} dl_tensor;

typedef struct {
  uint32_t major, minor;
  void *manager, *deleter;
  uint64_t flags;
  dl_tensor tensor;
} dl_versioned_tensor;

/* Each function returns 0, or -1 with a Python exception set. */
typedef struct {
  uint32_t major, minor;
  void *older, *allocate, *to_owning, *from_owning;
  int (*borrow)(void *object, dl_tensor *tensor);
  int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} dl_exchange;
