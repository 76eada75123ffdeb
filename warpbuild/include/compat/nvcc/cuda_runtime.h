// nvcc includes this before anything else. It brings in the real one, and with it the C library,
// whose 64-bit types are `long`. They are set aside, so that overloads resolve as on other targets.
#pragma once

#define int64_t wb_libc_int64_t
#define uint64_t wb_libc_uint64_t
#define intptr_t wb_libc_intptr_t
#define uintptr_t wb_libc_uintptr_t
#include_next <cuda_runtime.h>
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
