// Reductions over a tile, and the operators that scans use too.
#pragma once

#include <cooperative_groups.h>

namespace cooperative_groups {

#define WB_OPERATOR(name, result)                             \
  template <class T>                                          \
  struct name {                                               \
    WB_INLINE T operator()(T a, T b) const { return result; } \
  };
WB_OPERATOR(plus, a + b)
WB_OPERATOR(less, b < a ? b : a)
WB_OPERATOR(greater, a < b ? b : a)
WB_OPERATOR(bit_and, a &b)
WB_OPERATOR(bit_or, a | b)
WB_OPERATOR(bit_xor, a ^ b)
#undef WB_OPERATOR

template <unsigned Size, class Parent, class T, class Op>
WB_INLINE T reduce(const thread_block_tile<Size, Parent> &, T value, Op op, WB_CALL_SITE) {
  return wb::warp_reduce(value, op, Size, site);
}

}  // namespace cooperative_groups
