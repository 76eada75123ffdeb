// A thread's few columns of a plane, read or written from the top down.
#pragma once

#include "wide.cuh"

namespace depthwise {

// N adjacent columns from `first`, which move as one vector if every row allows it, and a halo
// of Before and After more, which can only be read. Outside the plane, it reads 0 and writes
// nothing.
template <class T, int N, int Before = 0, int After = 0>
class Window {
 public:
  // As loaded, so that nothing waits for a row until it is used.
  struct Row {
    wide::Packed<T, N> middle;
    T halo[Before + After + 1];  // one spare, as an array cannot be empty

    // From -Before to N + After - 1.
    __device__ float operator[](int k) const {
      return k < 0 ? float(halo[Before + k]) : k < N ? middle[k] : float(halo[Before + k - N]);
    }
  };

  __device__ Window(const T *plane, int height, int width, int row, int first)
      : line(const_cast<T *>(plane) + (int64_t(row) * width + first)),
        height(height),
        width(width),
        row(row) {
    constexpr unsigned middle = ((1 << N) - 1) << Before;
    const auto below = [](int k) {
      return (1u << max(0, min(Before + k, Before + N + After))) - 1;
    };
    accesses = below(width - first) & ~below(-first);
    if ((accesses & middle) == middle && width % N == 0 && uintptr_t(line) % (N * sizeof(T)) == 0)
      accesses ^= middle | vector;
  }

  // Asks for the next few of `count` rows at once, as memory serves a run of rows faster than rows
  // that trickle in from many planes.
  __device__ void prefetch(int count) const {
    constexpr int most = 18;
    if (!(accesses & vector)) return;
#pragma unroll 1
    for (int i = max(1, -row); i < min(min(count, height - row), most); i++)
      wb::prefetch(line + int64_t(i) * width);
  }

  // Both of these move on to the next row.
  __device__ __forceinline__ Row read(bool wanted = true) {
    const unsigned made = accesses_if(wanted);
    Row loaded = {};
    const auto element = [&](int k) { return made & column(k) ? line[k] : T(); };
    for (int k = 0; k < Before; k++) loaded.halo[k] = element(k - Before);
    for (int k = 0; k < After; k++) loaded.halo[Before + k] = element(N + k);
    if (!(accesses & vector)) {
      T values[N];
      for (int k = 0; k < N; k++) values[k] = element(k);
      loaded.middle = wide::Packed<T, N>::load_unaligned(values);
    }
    if (made & vector) loaded.middle = wide::Packed<T, N>::load(line);
    advance();
    return loaded;
  }

  __device__ __forceinline__ void write(const wide::Floats<N> &values, bool wanted = true) {
    const unsigned made = accesses_if(wanted);
    wb::vec<T, N> rounded;
    for (int k = 0; k < N; k++) rounded[k] = T(values[k]);
    if (made & vector)
      wb::store(line, rounded);
    else
      for (int k = 0; k < N; k++)
        if (made & column(k)) line[k] = rounded[k];
    advance();
  }

 private:
  static constexpr unsigned vector = 1 << (Before + N + After);
  static constexpr __device__ unsigned column(int k) { return 1 << (Before + k); }

  __device__ unsigned accesses_if(bool wanted) const {
    return wanted && unsigned(row) < unsigned(height) ? accesses : 0;
  }
  __device__ void advance() { line += width, row++; }

  T *line;
  int height, width, row;
  unsigned accesses;  // what a row needs: a bit for each column that moves alone, and `vector`
};

}  // namespace depthwise
