// Kernels that reduce each row to a few statistics, and may then map its elements with them. They
// are bound by memory, so the aim is to read a row once, 16 bytes at a time, and keep it on the
// chip.
//
//   rowwise::Row<T, Group, 4> row({x + start}, y + start, cols);
//   float sum = 0;
//   row.read([&](auto at, auto x) {
//     for (int k = 0; k < at.size; k++) sum += x[k];
//   });
//   sum = Group::sum(sum);
//   row.write([&](auto at, auto x) {
//     const auto w = at.load(weight);
//     for (int k = 0; k < at.size; k++) x[k] *= w[k] / sum;
//     return x;
//   });
//
// A visitor gets some Columns, and then a wide::Floats of them for each input.
#pragma once

#include <wb/async_copy.h>

#include "row_groups.cuh"
#include "wide.cuh"

namespace rowwise {

// A bool for each column of a vector, a byte each, as in memory.
struct Flags {
  uint64_t bytes = 0;

  __device__ bool operator[](int k) const {
    return uint32_t(bytes >> k / 4 * 32) & 0xffu << k % 4 * 8;
  }
  __device__ bool any() const { return bytes != 0; }
  __device__ Flags operator|(Flags other) const { return {bytes | other.bytes}; }
  __device__ void add(int k, bool flag) { bytes |= uint64_t(flag) << 8 * k; }
};

struct NoFlags {
  template <class At>
  __device__ Flags operator()(At) const {
    return {};
  }
};

// N consecutive columns: a vector's worth, or one. Through them a visitor reaches further tensors
// of any dtype, by the address of their row. Unless Aligned, any address will do.
template <int N, bool Aligned>
struct Columns {
  static constexpr int size = N;
  static constexpr bool are_aligned = Aligned;
  int first;
  // Which of its thread's vectors in a tile. Unrolling makes it a constant, fit to index registers.
  int place = 0;
  Flags flags = {};  // see Row::read

  template <class U>
  __device__ wide::Floats<N> load(const U *row) const {
    if (is_aligned(row)) return wide::load<N>(in(row));
    wide::Floats<N> values;
    for (int k = 0; k < N; k++) values[k] = row[first + k];
    return values;
  }

  template <class U, class Value>
  __device__ void store(U *row, const wb::vec<Value, N> &values) const {
    if (is_aligned(row)) return wb::store(in(row), wb::convert<U>(values));
    for (int k = 0; k < N; k++) row[first + k] = U(values[k]);
  }

  __device__ Flags load_flags(const bool *row, int64_t stride = 1) const {
    Flags loaded;
    if constexpr (N == 1) {
      loaded.add(0, row[first * stride]);
    } else if (Aligned || (stride == 1 && is_aligned(row))) {
      const auto words = wide::Packed<bool, N>::load(row + first).words;
      memcpy(&loaded.bytes, &words, N);
    } else {
      for (int k = 0; k < N; k++) loaded.add(k, row[(first + k) * stride]);
    }
    return loaded;
  }

  template <class U>
  __device__ U *in(U *row) const {
    return wide::nth<1>(row, first);
  }

  template <class U>
  __device__ bool is_aligned(const U *row) const {
    return Aligned || N == 1 || uintptr_t(row + first) % alignof(wb::vec<U, N>) == 0;
  }
};

// One thread's share of a row of fewer than 2^31 columns. The row is cut into aligned vectors, and
// those into tiles of PerThread for each thread. After read(), the first tile stays in registers,
// and the last `cached` vectors in dynamic shared memory, at 16 * Reduced bytes each. Any others
// are read again.
//
//   Inputs   how many tensors are read, one or two
//   Reduced  how many of those, from the first, read() shows
//   Aligned  promises that every row is whole, aligned vectors, which saves much code. A thread
//            then has the same columns in every row.
//   Read     whether the cache should keep the inputs
//
// An element is read and written by the same thread, so an output may be one of the inputs.
template <class T, class Group, int PerThread, int Inputs = 1, int Reduced = Inputs,
          bool Aligned = false, wide::Read Read = wide::Read::again>
class Row {
  static_assert(Inputs == 1 || Inputs == 2);
  static constexpr int width = wide::full_width<T>;
  using Vector = wide::Packed<T, width>;

 public:
  struct Addresses {
    const T *of[Inputs];
  };

  __device__ Row(Addresses in, T *out, int length, int cached = 0)
      : in(in), out(out), cached(cached) {
    head = Aligned ? 0 : min(length, int((0 - uintptr_t(out)) % 16 / sizeof(T)));
    vectors = unsigned(length - head) / width;
    loose = Aligned ? 0 : length - vectors * width;
    first_cached = cached > 0 ? max(tile(), length / width - cached) : vectors;
  }

  // With no output row, and so not for write().
  __device__ Row(Addresses in, int length) : Row(in, const_cast<T *>(in.of[0]), length) {}

  // The first pass. It visits each column once, in no promised order.
  //
  // A visitor waits for each load of its own. So a mask is better loaded by flags_of(at), which is
  // called with the tile's loads, and whose result is kept as at.flags. Give both passes the same.
  template <class Visit, class FlagsOf = NoFlags>
  __device__ __forceinline__ void read(Visit visit, FlagsOf flags_of = {}) {
    if (copies_to_cache()) fill_cache();
    const int end = copies_to_cache() ? min(vectors, first_cached) : vectors;
    // Backwards, to end with a full tile in registers.
    for (int start = last_tile(end);; start -= tile()) {
      load_tile(start, end, flags_of, [&](int n, int) { return n < Reduced || start == 0; });
      each_vector(start, end, [&](int place, int i) {
        for (int n = 0; n < Inputs; n++)
          if (!copies_to_cache() && is_cached(n, i)) slot(n, i) = held[place][n];
        show<Reduced>(visit, columns_of(place, i), held[place]);
      });
      if (start == 0) break;
    }
    each_loose<Reduced>(visit, flags_of);
    if (!copies_to_cache()) return;
    wb::wait_copies();
#pragma unroll 1
    for (int i = own_first_cached(); i < vectors; i += Group::size()) {
      Columns<width, Aligned> at{head + i * width};
      at.flags = flags_of(at);
      Vector values[Reduced];
      for (int n = 0; n < Reduced; n++) values[n] = slot(n, i);
      show<Reduced>(visit, at, values);
    }
  }

  // The second pass, which shows every input, and stores what `map` returns in the output.
  template <class Map, class FlagsOf = NoFlags>
  __device__ __forceinline__ void write(Map map, FlagsOf flags_of = {}) {
    const auto visit = storing(map);
    for (int start = 0;; start += tile()) {
      if (start > 0)
        load_tile(start, vectors, flags_of, [&](int n, int i) { return !is_cached(n, i); });
      each_vector(start, vectors, [&](int place, int i) {
        for (int n = 0; n < Inputs; n++)
          if (is_cached(n, i)) held[place][n] = slot(n, i);
        show<Inputs>(visit, columns_of(place, i), held[place]);
      });
      if (start == last_tile(vectors)) break;
    }
    each_loose<Inputs>(visit, flags_of);
  }

  // In place of both passes, when the statistics come from an earlier launch.
  template <class Map>
  __device__ __forceinline__ void transform(Map map) {
    static_assert(Reduced == Inputs);
    read(storing(map));
  }

 private:
  static __device__ int tile() { return Group::size() * PerThread; }

  template <class Map>
  __device__ auto storing(Map map) const {
    return [out = out, map](auto at, auto... values) {
      wide::store(at.in(out), map(at, values...));
    };
  }

  __device__ int last_tile(int end) const {
    return Group::takes_long_rows && end > tile() ? unsigned(end - 1) / tile() * tile() : 0;
  }

  __device__ Columns<width, Aligned> columns_of(int place, int i) const {
    return {head + i * width, place, flags[place]};
  }

  template <int Count, class Visit, class At, class Values>
  static __device__ __forceinline__ void show(Visit visit, At at, const Values *values) {
    if constexpr (Count == 1)
      visit(at, values[0].floats());
    else
      visit(at, values[0].floats(), values[1].floats());
  }

  // Stopping at the row's end takes fewer instructions. `Loads` go on, so that no branch lies
  // between two of them.
  template <bool Loads = false, class Visit>
  __device__ __forceinline__ void each_vector(int start, int end, Visit visit) {
#pragma unroll
    for (int place = 0; place < PerThread; place++) {
      const int i = start + place * Group::size() + threadIdx.x;
      if (i < end)
        visit(place, i);
      else if (!Loads)
        break;
    }
  }

  // The columns before the first vector and after the last.
  template <int Count, class Visit, class FlagsOf>
  __device__ __forceinline__ void each_loose(Visit visit, FlagsOf flags_of) const {
    if constexpr (!Aligned) {
#pragma unroll 1
      for (int i = threadIdx.x; i < loose; i += Group::size()) {
        Columns<1, false> at{i < head ? i : i + vectors * width};
        at.flags = flags_of(at);
        wide::Packed<T, 1> values[Count];
        for (int n = 0; n < Count; n++) values[n] = {in.of[n][at.first]};
        show<Count>(visit, at, values);
      }
    }
  }

  // Loading a whole tile before using any of it keeps many requests in flight.
  template <class FlagsOf, class Wanted>
  __device__ __forceinline__ void load_tile(int start, int end, FlagsOf flags_of, Wanted wanted) {
    const auto load_with = [&](auto load) {
      each_vector<true>(start, end, [&](int place, int i) {
        for (int n = 0; n < Inputs; n++)
          if (wanted(n, i)) held[place][n] = load(wide::nth<width>(in.of[n] + head, i));
      });
    };
    if (are_inputs_aligned())
      load_with([](const T *from) { return wide::load_packed<width>(from, Read); });
    else
      load_with([](const T *from) { return Vector::load_unaligned(from); });
    each_vector<true>(start, end,
                      [&](int place, int i) { flags[place] = flags_of(columns_of(place, i)); });
  }

  // Vectors follow the output's alignment. If an input's differs, they are read by the element.
  __device__ bool are_inputs_aligned() const {
    const auto differs = [&](int n) { return (uintptr_t(in.of[n]) - uintptr_t(out)) % 16; };
    return Aligned || !(differs(0) | differs(Inputs - 1));
  }

  // Starts all the copies at once, which registers would have no room for.
  __device__ __forceinline__ void fill_cache() const {
    const auto each = [&](int i, auto act) {
      for (int n = 0; n < Reduced; n++) act(slot(n, i), wide::nth<width>(in.of[n] + head, i));
    };
    if (are_inputs_aligned()) {
#pragma unroll 2
      for (int i = own_first_cached(); i < vectors; i += Group::size())
        each(i, [](Vector &to, const T *from) {
          wb::copy_async<width>(reinterpret_cast<T *>(&to), from);
        });
    } else {
#pragma unroll 1
      for (int i = own_first_cached(); i < vectors; i += Group::size())
        each(i, [](Vector &to, const T *from) { to = Vector::load_unaligned(from); });
    }
    wb::commit_copies();
  }

  // An asynchronous copy cannot ask to be read `once`, so those loads go through registers.
  __device__ bool copies_to_cache() const {
    return Group::takes_long_rows && Read == wide::Read::again && cached > 0;
  }

  __device__ int own_first_cached() const {
    const int i = first_cached - unsigned(first_cached) % Group::size() + threadIdx.x;
    return i < first_cached ? i + Group::size() : i;
  }

  __device__ bool is_cached(int input, int i) const {
    return Group::takes_long_rows && input < Reduced && i >= first_cached;
  }

  // A slot belongs to the same thread in every row, so the cache needs no barrier. Each of a
  // block's rows has its own.
  __device__ Vector &slot(int input, int i) const {
    extern __shared__ wb::vec<uint32_t, 4> row_cache[];
    const int index = (Group::index() * Reduced + input) * cached + i - first_cached;
    return reinterpret_cast<Vector *>(row_cache)[index];
  }

  Addresses in;
  T *out;
  int cached, first_cached, head, vectors, loose;
  // Set, or a compiler keeps the registers of a part-full tile from one row to the next.
  Vector held[PerThread][Inputs] = {};
  Flags flags[PerThread];
};

// Zeroes a row, at any alignment.
template <class Group, class T>
__device__ void clear(T *row, int length) {
  constexpr int width = wide::full_width<T>;
  const int head = min(length, int((0 - uintptr_t(row)) % 16 / sizeof(T)));
  const int vectors = unsigned(length - head) / width;
#pragma unroll 1
  for (int i = threadIdx.x; i < vectors; i += Group::size())
    wide::store(row + head + i * width, wide::Floats<width>{});
#pragma unroll 1
  for (int i = threadIdx.x; i < length - vectors * width; i += Group::size())
    row[i < head ? i : i + vectors * width] = T(0.0f);
}

}  // namespace rowwise
