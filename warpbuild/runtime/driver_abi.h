/* Numbers that CUDA and HIP agree on.
 * The comment on each gives its real names, by which a test compares it with both headers. */
#pragma once

enum {
  WB_OUT_OF_MEMORY = 2,     /* CUDA_ERROR_OUT_OF_MEMORY | hipErrorOutOfMemory */
  WB_DEINITIALIZED = 4,     /* CUDA_ERROR_DEINITIALIZED | hipErrorDeinitialized */
  WB_INVALID_CONTEXT = 201, /* CUDA_ERROR_INVALID_CONTEXT | hipErrorInvalidContext */
  WB_FIRST_FAULT = 700,     /* CUDA_ERROR_ILLEGAL_ADDRESS | hipErrorIllegalAddress */
  WB_UNKNOWN_ERROR = 999,   /* CUDA_ERROR_UNKNOWN | hipErrorUnknown */
};

enum {
  WB_CAPTURING = 900, /* CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED | hipErrorStreamCaptureUnsupported */
};

enum {
  WB_LEGACY_STREAM = 1,     /* CU_STREAM_LEGACY | hipStreamLegacy */
  WB_PER_THREAD_STREAM = 2, /* CU_STREAM_PER_THREAD | hipStreamPerThread */
};
