// Scans over a tile.
#pragma once

#include <cooperative_groups/reduce.h>

namespace cooperative_groups {

template <unsigned Size, class Parent, class T, class Op = plus<T>>
WB_INLINE T inclusive_scan(const thread_block_tile<Size, Parent> &, T value, Op op = {},
                           WB_CALL_SITE) {
  return wb::warp_scan(value, op, Size, site);
}

template <unsigned Size, class Parent, class T, class Op = plus<T>>
WB_INLINE T exclusive_scan(const thread_block_tile<Size, Parent> &, T value, Op op = {},
                           WB_CALL_SITE) {
  return wb::warp_exclusive_scan(value, op, T{}, Size, site);
}

}  // namespace cooperative_groups
