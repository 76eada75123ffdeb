// With `hip: rocm`, clang includes this before anything else: the real HIP, and with it the C
// library, whose 64-bit types are `long`. They are set aside, as they are for nvcc.
#pragma once

#define int64_t wb_libc_int64_t
#define uint64_t wb_libc_uint64_t
#define intptr_t wb_libc_intptr_t
#define uintptr_t wb_libc_uintptr_t
#include <__clang_hip_runtime_wrapper.h>

#include <hip/hip_runtime.h>

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <stdint.h>

#include <cstdint>
#undef int64_t
#undef uint64_t
#undef intptr_t
#undef uintptr_t

using int64_t = long long;
using uint64_t = unsigned long long;
using intptr_t = long long;
using uintptr_t = unsigned long long;

namespace std {
using ::int64_t, ::uint64_t, ::intptr_t, ::uintptr_t;
}
