// CUDA's 8-bit floats, one at a time. A value that is too large saturates.
#pragma once

#include <wb/compat/float8.h>

using __nv_fp8_storage_t = unsigned char;

namespace wb::detail {

template <class Format>
struct cuda_float8 {
  __nv_fp8_storage_t __x;

  cuda_float8() = default;
  WB_INLINE explicit cuda_float8(float value) : __x(Format::encode(value, true)) {}
  WB_INLINE explicit operator float() const { return Format::decode(__x); }
  WB_INLINE explicit operator f16() const { return Format::decode(__x); }
  WB_INLINE explicit operator bf16() const { return Format::decode(__x); }
};

}  // namespace wb::detail

using __nv_fp8_e4m3 = wb::detail::cuda_float8<wb::detail::e4m3_format>;
using __nv_fp8_e5m2 = wb::detail::cuda_float8<wb::detail::e5m2_format>;
