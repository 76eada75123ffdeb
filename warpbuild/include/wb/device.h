// Everything that a kernel's body can use, on every target. See docs/reference/device-api.md.
#pragma once

#include <wb/base.h>
#include <wb/math.h>

#include <wb/atomic.h>
#include <wb/barriers.h>
#include <wb/block.h>
#include <wb/float8.h>
#include <wb/half.h>
#include <wb/hints.h>
#include <wb/intrinsics.h>
#include <wb/packed_integers.h>
#include <wb/steps.h>
#include <wb/vec.h>
#include <wb/warp.h>
#include <wb/warp_intrinsics.h>

namespace wb {

using f32 = float;
using f64 = double;
using i8 = int8_t;
using u8 = uint8_t;
using i16 = int16_t;
using i32 = int32_t;
using u32 = uint32_t;
using i64 = int64_t;
using u64 = uint64_t;

// The strides of a `strided` tensor, in elements.
template <int N>
struct strides {
  int64_t values[N];
  WB_INLINE constexpr int64_t operator[](int dimension) const { return values[dimension]; }
};

}  // namespace wb

#ifdef WB_ITEM_TABLE_WORDS
#include <wb/items.h>
#endif

// The project's fast-math flags hold from here on: see vendors/float_flags.py.
#ifdef WB_FLOAT_PRAGMAS
WB_FLOAT_PRAGMAS
#endif
