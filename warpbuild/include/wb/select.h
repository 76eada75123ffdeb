// Finds the k lowest of any number of keys with one block, without sorting them. Each pass counts
// one digit of the keys that still match, from the highest, and so learns that digit of the k-th.
#pragma once

#include <wb/sort.h>

namespace wb {
namespace detail {

constexpr int keys_in_flight = 8;  // for each thread

// Where the k lowest keys end. They are those whose known digits are below `prefix`, and the first
// `wanted` of the `tied` keys whose known digits equal it.
template <class Key>
struct cut {
  widened<Key> known, prefix;
  int wanted, tied;
};

// A thread's keys of the tile that begins at `start`, as by held_index. They are all read, the last
// key standing in past the end, so that no branch keeps one load from overlapping the next.
template <class Key>
struct tile_keys {
  unsigned first, count;
  widened<Key> keys[keys_in_flight];

  template <class KeyOf>
  WB_INLINE tile_keys(KeyOf key_of, unsigned count, unsigned start)
      : first(start + held_index<keys_in_flight>(0)), count(count) {
#pragma unroll
    for (int k = 0; k < keys_in_flight; k++) keys[k] = key_of(min(position(k), count - 1));
  }
  WB_INLINE unsigned position(int k) const { return first + k * warp_size; }
  WB_INLINE bool has(int k) const { return position(k) < count; }
};

// Adds to `counts` one digit of each key that is tied at the cut.
template <class KeyOf, class Key>
WB_INLINE void count_tied(KeyOf key_of, unsigned count, cut<Key> at, int shift, uint32_t *counts) {
#pragma unroll 1
  for (unsigned start = 0; start < count; start += thread_count() * keys_in_flight) {
    const tile_keys<Key> own(key_of, count, start);
#pragma unroll
    for (int k = 0; k < keys_in_flight; k++)
      if (own.has(k) & ((own.keys[k] & at.known) == at.prefix))
        atomicAdd(&counts[digit_at(own.keys[k], shift)], 1u);
  }
}

// A lane's share of the counts.
WB_INLINE auto &own_counts(uint32_t *counts) {
  return reinterpret_cast<vec<uint32_t, digit_values / warp_size> *>(counts)[lane_id()];
}

// The cut with one more digit known, from the counts of that digit. For all lanes of a warp.
template <class Key>
WB_INLINE cut<Key> narrow(cut<Key> at, int shift, uint32_t *counts, WB_CALL_SITE) {
  constexpr int per_lane = digit_values / warp_size;
  int own = 0;
  for (uint32_t count : own_counts(counts).values) own += count;
  // First the lane whose digits hold the cut, and then, with one of those in each lane, the digit.
  int digit = 0;
#pragma unroll 1
  for (int span = per_lane; span > 0; span /= per_lane) {
    const int up_to = warp_scan(own, plus(), warp_size, site);
    const int holder = lowest_lane(vote(full_mask, up_to >= at.wanted, site));
    at.wanted -= shfl(up_to - own, holder, warp_size, site);
    digit += holder * span;
    own = lane_id() < span ? counts[digit + lane_id()] : 0;
  }
  at.tied = counts[digit];
  at.known |= widened<Key>(digit_values - 1) << shift;
  at.prefix |= widened<Key>(digit) << shift;
  return at;
}

// Stops early once every tied key is wanted. With `to_one_key`, it also has to be the only one.
template <class KeyOf>
WB_INLINE auto find_cut(KeyOf key_of, int count, int k, bool to_one_key, call_site site) {
  using Key = decltype(key_of(0));
  static_assert(is_unsigned<Key>, "keys must be unsigned: make them with wb::sort_key");
  expect(thread_count() % warp_size == 0, "selection needs a block of whole warps", site);
  expect(1 <= k && k <= count, "selection needs a k from 1 to the number of keys", site);
  __shared__ __align__(16) uint32_t counts[digit_values];
  __shared__ cut<Key> narrowed;
  cut<Key> at{0, 0, k, count};
#pragma unroll 1
  for (int shift = 8 * sizeof(Key) - digit_bits; shift >= 0; shift -= digit_bits) {
    if (at.tied == (to_one_key ? 1 : at.wanted)) break;
    if (warp_id() == 0) own_counts(counts) = {};
    sync_block(site);
    count_tied(key_of, count, at, shift, counts);
    sync_block(site);
    if (among_first_warps(1, site)) {
      at = narrow(at, shift, counts, site);
      if (lane_id() == 0) narrowed = at;
    }
    sync_block(site);
    at = narrowed;
  }
  return at;
}

// Calls visit(tied, n, position) for the n-th wanted key that is tied at the cut and, if Below, for
// the n-th key below it. A barrier comes before the calls, and another after them.
template <bool Below, class KeyOf, class Key, class Visit>
WB_INLINE void each_wanted(KeyOf key_of, unsigned count, cut<Key> at, Visit visit, WB_CALL_SITE) {
  // Within a tile, the low half of a word counts tied keys and the high half those below.
  __shared__ uint32_t found_by_warp[max_warps];
  const unsigned tile = thread_count() * keys_in_flight;
  int tied_so_far = 0, below_so_far = 0;
#pragma unroll 1
  for (unsigned start = 0; start < count && (Below || tied_so_far < at.wanted); start += tile) {
    const tile_keys<Key> own(key_of, count, start);
    uint32_t marks = 0;  // in each half, a bit for each of the thread's keys
#pragma unroll
    for (int k = 0; k < keys_in_flight; k++) {
      const auto digits = own.keys[k] & at.known;
      const uint32_t mark = digits == at.prefix ? 1 : Below && digits < at.prefix ? 0x10000 : 0;
      if (own.has(k)) marks |= mark << k;
    }
    const uint32_t found =
        warp_sum<uint32_t>(__popc(marks & 0xffff) | __popc(marks >> 16) << 16, warp_size, site);
    sync_block(site);
    if (lane_id() == 0) found_by_warp[warp_id()] = found;
    sync_block(site);
    const uint32_t of_warp = lane_id() < warp_count() ? found_by_warp[lane_id()] : 0;
    if (found) {
      const uint32_t earlier = warp_sum(lane_id() < warp_id() ? of_warp : 0, warp_size, site);
      int next_tied = tied_so_far + (earlier & 0xffff), next_below = below_so_far + (earlier >> 16);
#pragma unroll 1
      for (int k = 0; k < keys_in_flight; k++) {
        const bool tied = marks >> k & 1, below = marks >> k & 0x10000;
        const lane_mask tied_lanes = vote(full_mask, tied, site);
        const lane_mask below_lanes = Below ? vote(full_mask, below, site) : 0;
        const int n = (tied ? next_tied : next_below) +
                      popcount((tied ? tied_lanes : below_lanes) & lanes_below(lane_id()));
        if (below || (tied && n < at.wanted)) visit(tied, n, int(own.position(k)));
        next_tied += popcount(tied_lanes);
        next_below += popcount(below_lanes);
      }
    }
    const uint32_t total = warp_sum(of_warp, warp_size, site);
    tied_so_far += total & 0xffff;
    below_so_far += total >> 16;
  }
  sync_block(site);
}

// The position of the last key that the cut wants, in every thread. All tied keys must be equal.
template <class KeyOf, class Key>
WB_INLINE int last_wanted(KeyOf key_of, int count, cut<Key> at, WB_CALL_SITE) {
  __shared__ int last;
  const auto keep_last = [&](bool, int n, int position) {
    if (n == at.wanted - 1) last = position;
  };
  each_wanted<false>(key_of, count, at, keep_last, site);
  return last;
}

}  // namespace detail

// Both functions read key_of(0) to key_of(count - 1) several times, and take a k from 1 to `count`.
// Of equal keys, the earlier counts as lower. The block must be whole warps.

// The position of the k-th lowest key, in every thread.
template <class KeyOf>
WB_INLINE int block_select(KeyOf key_of, int count, int k, WB_CALL_SITE) {
  return detail::last_wanted(key_of, count, detail::find_cut(key_of, count, k, true, site), site);
}

// Calls visit(slot, position) once for each of the k lowest keys, then waits at a barrier. Slots
// run from 0 to k - 1. They are not in the order of the keys, but equal keys keep theirs.
template <class KeyOf, class Visit>
WB_INLINE void block_select_lowest(KeyOf key_of, int count, int k, Visit visit, WB_CALL_SITE) {
  const auto at = detail::find_cut(key_of, count, k, false, site);
  const auto give_slot = [&](bool tied, int n, int position) {
    visit(tied ? k - at.wanted + n : n, position);
  };
  detail::each_wanted<true>(key_of, count, at, give_slot, site);
}

}  // namespace wb
