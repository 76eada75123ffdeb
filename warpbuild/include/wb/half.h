// f16 and bf16. On NVIDIA they are the vendor's types; elsewhere, types with the same interface.
#pragma once

#include <wb/base.h>

#ifdef WB_NVIDIA
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#else
#include <wb/half_functions.h>
#include <wb/half_types.h>
#endif

using __hip_bfloat16 = __nv_bfloat16;
using __hip_bfloat162 = __nv_bfloat162;
using hip_bfloat16 = __nv_bfloat16;

namespace wb {

using f16 = __half;
using bf16 = __nv_bfloat16;

}  // namespace wb
