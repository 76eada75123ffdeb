// CUB's BlockRadixSort. wb/sort.h needs whole warps and ranks NaNs otherwise, so this splits the
// keys by one bit at a time.
#pragma once

#include <wb/compat/cub_movement.h>
#include <wb/compat/cub_scans.h>

namespace wb::compat_cub {

template <class Key, int X, int Items, class Value = NullType, int RadixBits = 4,
          bool Memoize = true, BlockScanAlgorithm = BLOCK_SCAN_WARP_SCANS, int Banks = 0, int Y = 1,
          int Z = 1>
class BlockRadixSort {
  using Threads = detail::block_threads<X * Y * Z>;
  using Keys = detail::exchanger<Key, Threads, Items>;
  using Values = detail::exchanger<Value, Threads, Items>;
  static constexpr int key_bits = 8 * sizeof(Key);

 public:
  union TempStorage {
    typename Keys::TempStorage keys;
    typename Values::TempStorage values;
  };

  WB_INLINE BlockRadixSort(TempStorage &storage) : storage(storage) {}

#define WB_SORT(Name, descending, striped)                                     \
  WB_INLINE void Name(Key(&keys)[Items], int begin = 0, int end = key_bits) {  \
    sort<false>(keys, nullptr, begin, end, descending, striped);               \
  }                                                                            \
  WB_INLINE void Name(Key(&keys)[Items], Value(&values)[Items], int begin = 0, \
                      int end = key_bits) {                                    \
    sort<true>(keys, &values, begin, end, descending, striped);                \
  }
  WB_SORT(Sort, false, false)
  WB_SORT(SortDescending, true, false)
  WB_SORT(SortBlockedToStriped, false, true)
  WB_SORT(SortDescendingBlockedToStriped, true, true)
#undef WB_SORT

 private:
  TempStorage &storage;

  // Bits that rise with the key. As in CUB, the two zeros are equal.
  static WB_INLINE uint64_t ordered(Key key) {
    constexpr uint64_t sign = uint64_t(1) << (key_bits - 1);
    uint64_t bits = 0;
    memcpy(&bits, &key, sizeof key);
    if constexpr (wb::detail::is_integer<Key> || wb::detail::is_same<Key, bool>)
      return Key(-1) < Key(0) ? bits ^ sign : bits;
    else
      return bits > sign ? ~bits : bits | sign;
  }

  template <bool HasValues>
  WB_INLINE void sort(Key (&keys)[Items], Value (*values)[Items], int begin, int end,
                      bool descending, bool striped) {
#pragma unroll 1
    for (int bit = begin; bit < end; bit++) {
      int is_early[Items], ranks[Items], early;
      for (int i = 0; i < Items; i++) is_early[i] = (ordered(keys[i]) >> bit & 1) == descending;
      detail::scanner<int, Threads>().ExclusiveSum(is_early, ranks, early);
      for (int i = 0; i < Items; i++)
        if (!is_early[i]) ranks[i] = early + Threads::rank() * Items + i - ranks[i];
      Keys(storage.keys).ScatterToBlocked(keys, ranks);
      Threads::sync();
      if constexpr (HasValues) Values(storage.values).ScatterToBlocked(*values, ranks);
    }
    if (!striped) return;
    Threads::sync();
    Keys(storage.keys).BlockedToStriped(keys);
    Threads::sync();
    if constexpr (HasValues) Values(storage.values).BlockedToStriped(*values);
  }
};

}  // namespace wb::compat_cub
