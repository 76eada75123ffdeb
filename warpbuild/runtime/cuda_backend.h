/* The CUDA driver, opened with dlopen. Modules belong to a context. */
#pragma once

#include "backend.h"

extern const wb_backend wb_cuda_backend;
