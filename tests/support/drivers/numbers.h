/* The stand-ins take their numbers from the runtime, and add these.
 * tests/runtime/test_declarations.py compares both kinds with the real headers. */
#pragma once

#include "../../../warpbuild/runtime/cuda_abi.h"
#include "../../../warpbuild/runtime/driver_abi.h"
#include "../../../warpbuild/runtime/hip_abi.h"

enum {
  INVALID_VALUE = 1,    /* CUDA_ERROR_INVALID_VALUE | hipErrorInvalidValue */
  INVALID_DEVICE = 101, /* CUDA_ERROR_INVALID_DEVICE | hipErrorInvalidDevice */
  INVALID_IMAGE = 200,  /* CUDA_ERROR_INVALID_IMAGE | hipErrorInvalidImage */
  INVALID_HANDLE = 400, /* CUDA_ERROR_INVALID_HANDLE | hipErrorInvalidHandle */
};

enum {
  PROPERTIES_IN_ROCM_5 = 792,  /* sizeof(hipDeviceProp_tR0000) */
  PROPERTIES_IN_ROCM_6 = 1472, /* sizeof(hipDeviceProp_tR0600) */
};
