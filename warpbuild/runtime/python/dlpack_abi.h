/* The layouts of DLPack 1.3 that the binding reads. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
  DL_CPU = 1,
  DL_CUDA = 2,
  DL_CUDA_HOST = 3,
  DL_ROCM = 10,
  DL_ROCM_HOST = 11,
  DL_CUDA_MANAGED = 13
};
enum { DL_MAJOR_VERSION = 1, DL_READ_ONLY = 1, DL_IS_COPY = 2 };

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

_Static_assert(sizeof(dl_tensor) == 48 && offsetof(dl_tensor, shape) == 24, "DLTensor");
_Static_assert(offsetof(dl_versioned_tensor, tensor) == 32, "DLManagedTensorVersioned");
_Static_assert(offsetof(dl_exchange, borrow) == 40 && offsetof(dl_exchange, current_stream) == 48,
               "DLPackExchangeAPI");
