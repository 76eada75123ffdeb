// CUB's reductions and scans, for blocks and warps. Operators need not commute, so all of them are
// scans. Unlike CUB's, every thread gets the result of a reduction.
#pragma once

#include <wb/compat/cub.h>

namespace wb::compat_cub {

enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS
};
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

namespace detail {

template <class T>
struct scanned {
  T before;  // of the earlier threads; undefined in the first
  T total;   // of the first `valid` threads
};

template <class T, int Size, class Op>
WB_INLINE scanned<T> scan(warp_threads<Size>, T value, Op op, int valid = Size) {
  const T inclusive = wb::warp_scan(value, op, Size);
  return {wb::shfl_up(inclusive, 1, Size), wb::shfl(inclusive, min(valid, Size) - 1, Size)};
}

template <class T, int Size, class Op>
WB_INLINE scanned<T> scan(block_threads<Size> threads, T value, Op op, int valid = Size) {
  const T inclusive = wb::warp_scan(value, op);
  scanned<T> result{wb::shfl_up(inclusive, 1), inclusive};
  const int last = min(valid, Size) - 1, warp = wb::warp_id();
  T *slots = wb::detail::warp_slots<T>();
  if (threads.rank() == min(last, (warp + 1) * wb::warp_size - 1)) slots[warp] = inclusive;
  threads.sync();
  if (warp > 0 && threads.rank() <= last) {
    const T earlier = wb::detail::fold(slots, warp, op);
    result.before = wb::lane_id() == 0 ? earlier : op(earlier, result.before);
  }
  result.total = wb::detail::fold(slots, max(last, 0) / wb::warp_size + 1, op);
  threads.sync();  // frees the slots for the next call
  return result;
}

template <class T, int N, class Op>
WB_INLINE T fold(const T (&items)[N], Op op) {
  T result = items[0];
#pragma unroll
  for (int i = 1; i < N; i++) result = op(result, items[i]);
  return result;
}

template <class T, class Threads>
struct reducer : stateless {
  using stateless::stateless;

  template <class Op>
  WB_INLINE T Reduce(T value, Op op, int valid = Threads::size) {
    return scan(Threads(), value, op, valid).total;
  }
  template <int N, class Op>
  WB_INLINE T Reduce(T (&items)[N], Op op) {
    return Reduce(fold(items, op), op);
  }
  WB_INLINE T Sum(T value, int valid = Threads::size) {
    return Reduce(value, compat_cub::Sum(), valid);
  }
  template <int N>
  WB_INLINE T Sum(T (&items)[N]) {
    return Reduce(items, compat_cub::Sum());
  }
};

// Each scan takes one item or an array of them. Its last argument, if there is one, either gets the
// total, or is called with it by the first warp and returns a prefix for the whole scan.
template <class T, class Threads>
struct scanner : stateless {
  using stateless::stateless;

  template <class Items, class Op, class... Last>
  WB_INLINE void InclusiveScan(const Items &in, Items &out, Op op, Last &...last) {
    run<true, false>(as_array(in), as_array(out), T(), op, last...);
  }
  template <class Items, class Op, class... Total, class = decltype(Op(*(Op *)0)(T(), T()))>
  WB_INLINE void ExclusiveScan(const Items &in, Items &out, wb::detail::same_t<T> initial, Op op,
                               Total &...total) {
    run<false, true>(as_array(in), as_array(out), initial, op, total...);
  }
  template <class Items, class Op, class... Last, class = decltype(Op(*(Op *)0)(T(), T()))>
  WB_INLINE void ExclusiveScan(const Items &in, Items &out, Op op, Last &...last) {
    run<false, false>(as_array(in), as_array(out), T(), op, last...);
  }
  template <class Items, class... Last>
  WB_INLINE void InclusiveSum(const Items &in, Items &out, Last &...last) {
    InclusiveScan(in, out, Sum(), last...);
  }
  template <class Items, class... Last>
  WB_INLINE void ExclusiveSum(const Items &in, Items &out, Last &...last) {
    run<false, true>(as_array(in), as_array(out), T(), Sum(), last...);
  }
  WB_INLINE T Broadcast(T value, unsigned lane) { return wb::shfl(value, lane, Threads::size); }

 private:
  static WB_INLINE auto &as_array(const T &item) {
    return const_cast<T(&)[1]>(reinterpret_cast<const T(&)[1]>(item));
  }
  template <int N>
  static WB_INLINE auto &as_array(const T (&items)[N]) {
    return const_cast<T(&)[N]>(items);
  }

  static WB_INLINE bool take_prefix(T, T &) { return false; }
  static WB_INLINE bool take_prefix(T total, T &, T &aggregate) { return aggregate = total, false; }
  template <class Callback>
  static WB_INLINE bool take_prefix(T total, T &prefix, Callback &callback) {
    T *slot = wb::detail::warp_slots<T>();
    if (wb::warp_id() == 0) prefix = callback(total);
    if (Threads::rank() == 0) *slot = prefix;
    Threads::sync();
    prefix = *slot;
    Threads::sync();
    return true;
  }

  template <bool Inclusive, bool HasInitial, int N, class Op, class... Last>
  static WB_INLINE void run(T (&in)[N], T (&out)[N], T initial, Op op, Last &...last) {
    const scanned<T> threads = scan(Threads(), fold(in, op), op);
    T running = HasInitial ? initial : threads.before;
    bool has_prefix = take_prefix(threads.total, running, last...) || HasInitial;
    if (has_prefix && Threads::rank() > 0) running = op(running, threads.before);
    has_prefix |= Threads::rank() > 0;
#pragma unroll
    for (int i = 0; i < N; i++) {
      const T next = has_prefix || i ? op(running, in[i]) : in[i];
      out[i] = Inclusive ? next : running;
      running = next;
    }
  }
};

}  // namespace detail

template <class T, int X, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1>
using BlockReduce = detail::reducer<T, detail::block_threads<X * Y * Z>>;
template <class T, int X, BlockScanAlgorithm = BLOCK_SCAN_RAKING, int Y = 1, int Z = 1>
using BlockScan = detail::scanner<T, detail::block_threads<X * Y * Z>>;
template <class T, int Lanes = wb::warp_size>
using WarpReduce = detail::reducer<T, detail::warp_threads<Lanes>>;
template <class T, int Lanes = wb::warp_size>
using WarpScan = detail::scanner<T, detail::warp_threads<Lanes>>;

}  // namespace wb::compat_cub
