// CUB's loads, stores and exchanges, for blocks and warps. The algorithms that give the same
// arrangement are all one here.
#pragma once

#include <wb/compat/cub.h>

namespace wb::compat_cub {

#define WB_BLOCK_ALGORITHMS(PREFIX)                                          \
  PREFIX##_DIRECT, PREFIX##_STRIPED, PREFIX##_VECTORIZE, PREFIX##_TRANSPOSE, \
      PREFIX##_WARP_TRANSPOSE, PREFIX##_WARP_TRANSPOSE_TIMESLICED
enum BlockLoadAlgorithm { WB_BLOCK_ALGORITHMS(BLOCK_LOAD) };
enum BlockStoreAlgorithm { WB_BLOCK_ALGORITHMS(BLOCK_STORE) };
#undef WB_BLOCK_ALGORITHMS
enum WarpLoadAlgorithm {
  WARP_LOAD_DIRECT,
  WARP_LOAD_STRIPED,
  WARP_LOAD_VECTORIZE,
  WARP_LOAD_TRANSPOSE
};
enum WarpStoreAlgorithm {
  WARP_STORE_DIRECT,
  WARP_STORE_STRIPED,
  WARP_STORE_VECTORIZE,
  WARP_STORE_TRANSPOSE
};

namespace detail {

// Code often counts on the barrier that a transposing algorithm has between reading and writing.
template <class T, class Threads, int Items, int Algorithm>
struct mover : stateless {
  using stateless::stateless;

  template <class Iterator>
  WB_INLINE void Load(Iterator tile, T (&items)[Items], int valid = Threads::size * Items) {
#pragma unroll
    for (int i = 0; i < Items; i++)
      if (at(i) < valid) items[i] = tile[at(i)];
    if constexpr (transposes) Threads::sync();
  }

  template <class Iterator, class Default>
  WB_INLINE void Load(Iterator tile, T (&items)[Items], int valid, Default otherwise) {
#pragma unroll
    for (int i = 0; i < Items; i++) items[i] = otherwise;
    Load(tile, items, valid);
  }

  template <class Iterator>
  WB_INLINE void Store(Iterator tile, T (&items)[Items], int valid = Threads::size * Items) {
    if constexpr (transposes) Threads::sync();
#pragma unroll
    for (int i = 0; i < Items; i++)
      if (at(i) < valid) tile[at(i)] = items[i];
  }

 private:
  static constexpr bool transposes = Algorithm >= int(BLOCK_LOAD_TRANSPOSE);
  static WB_INLINE int at(int i) {
    return place<Threads, Items>(Algorithm == int(BLOCK_LOAD_STRIPED), i);
  }
};

template <class T, class Threads, int Items>
struct exchanger {
  using TempStorage = Uninitialized<T[Threads::size * Items]>;

  WB_INLINE exchanger(TempStorage &storage) : tile(storage.Alias()) {}

#define WB_EXCHANGE(Name, from, to)                                      \
  template <class Out>                                                   \
  WB_INLINE void Name(const T(&in)[Items], Out(&out)[Items]) {           \
    move(in, out, [](int i) { return from; }, [](int i) { return to; }); \
  }                                                                      \
  WB_INLINE void Name(T(&items)[Items]) { Name(items, items); }
  WB_EXCHANGE(BlockedToStriped, blocked(i), striped(i))
  WB_EXCHANGE(StripedToBlocked, striped(i), blocked(i))
  WB_EXCHANGE(BlockedToWarpStriped, blocked(i), warp_striped(i))
  WB_EXCHANGE(WarpStripedToBlocked, warp_striped(i), blocked(i))
#undef WB_EXCHANGE

#define WB_SCATTER(Name, to)                                                        \
  template <class Out, class Rank>                                                  \
  WB_INLINE void Name(const T(&in)[Items], Out(&out)[Items], Rank(&ranks)[Items]) { \
    move(in, out, [&](int i) { return int(ranks[i]); }, [](int i) { return to; });  \
  }                                                                                 \
  template <class Rank>                                                             \
  WB_INLINE void Name(T(&items)[Items], Rank(&ranks)[Items]) {                      \
    Name(items, items, ranks);                                                      \
  }
  WB_SCATTER(ScatterToBlocked, blocked(i))
  WB_SCATTER(ScatterToStriped, striped(i))
#undef WB_SCATTER

 private:
  T *tile;

  static WB_INLINE int blocked(int i) { return place<Threads, Items>(false, i); }
  static WB_INLINE int striped(int i) { return place<Threads, Items>(true, i); }
  static WB_INLINE int warp_striped(int i) {
    const int lane = Threads::rank() % wb::warp_size, first = Threads::rank() - lane;
    const int lanes = min(Threads::size - first, int(wb::warp_size));  // the last may have fewer
    return first * Items + i * lanes + lane;
  }

  template <class Out, class From, class To>
  WB_INLINE void move(const T (&in)[Items], Out (&out)[Items], From from, To to) {
#pragma unroll
    for (int i = 0; i < Items; i++) tile[from(i)] = in[i];
    Threads::sync();
#pragma unroll
    for (int i = 0; i < Items; i++) out[i] = tile[to(i)];
  }
};

}  // namespace detail

template <class T, int X, int Items, BlockLoadAlgorithm A = BLOCK_LOAD_DIRECT, int Y = 1, int Z = 1>
using BlockLoad = detail::mover<T, detail::block_threads<X * Y * Z>, Items, A>;
template <class T, int X, int Items, BlockStoreAlgorithm A = BLOCK_STORE_DIRECT, int Y = 1,
          int Z = 1>
using BlockStore = detail::mover<T, detail::block_threads<X * Y * Z>, Items, A>;
template <class T, int X, int Items, bool TimeSlicing = false, int Y = 1, int Z = 1>
using BlockExchange = detail::exchanger<T, detail::block_threads<X * Y * Z>, Items>;

template <class T, int Items, WarpLoadAlgorithm A = WARP_LOAD_DIRECT, int Lanes = wb::warp_size>
using WarpLoad = detail::mover<T, detail::warp_threads<Lanes>, Items, A>;
template <class T, int Items, WarpStoreAlgorithm A = WARP_STORE_DIRECT, int Lanes = wb::warp_size>
using WarpStore = detail::mover<T, detail::warp_threads<Lanes>, Items, A>;
template <class T, int Items, int Lanes = wb::warp_size>
using WarpExchange = detail::exchanger<T, detail::warp_threads<Lanes>, Items>;

}  // namespace wb::compat_cub
