// A row that a group of threads holds in its registers, as floats. That takes far fewer
// instructions than rowwise::Row, which counts where memory is fast. The row must be whole, aligned
// vectors, at most PerThread for each thread.
//
// A visitor gets some Columns, and a reference to the floats that are held for them.
#pragma once

#include "rowwise.cuh"

namespace rowwise {

template <class T, int PerThread>
class HeldRow {
  static constexpr int width = wide::full_width<T>;
  using Vector = wide::Packed<T, width>;

 public:
  // Starts the loads. flags_of(at) is called with them, and its result is kept as at.flags.
  template <class FlagsOf = NoFlags>
  __device__ __forceinline__ HeldRow(const T *in, unsigned length, FlagsOf flags_of = {})
      : vectors(length / width) {
    each_vector([&](int place, unsigned i) {
      loaded[place] = wide::load_packed<width>(wide::nth<width>(in, i), wide::Read::again);
      flags[place] = flags_of(Columns<width, true>{int(i * width)});
    });
  }

  // The first pass.
  template <class Visit>
  __device__ __forceinline__ void read(Visit visit) {
    revisit([&](auto at, auto &values) { visit(at, values = loaded[at.place].floats()); });
  }

  template <class Visit>
  __device__ __forceinline__ void revisit(Visit visit) {
    each_vector([&](int place, unsigned i) {
      visit(Columns<width, true>{int(i * width), place, flags[place]}, held[place]);
    });
  }

  // Stores what `map` returns. The output may be the input.
  template <class Map>
  __device__ __forceinline__ void write(T *out, Map map) {
    revisit([&](auto at, auto &values) { at.store(out, map(at, values)); });
  }

 private:
  template <class Visit>
  __device__ __forceinline__ void each_vector(Visit visit) const {
#pragma unroll
    for (int place = 0; place < PerThread; place++) {
      const unsigned i = place * blockDim.x + threadIdx.x;
      if (i >= vectors) break;
      visit(place, i);
    }
  }

  unsigned vectors;
  Vector loaded[PerThread];
  wide::Floats<width> held[PerThread];
  Flags flags[PerThread];
};

}  // namespace rowwise
