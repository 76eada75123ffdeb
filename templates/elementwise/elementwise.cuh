// Maps any number of input tensors to any number of outputs, element by element:
//
//   elementwise::map<Threads>(n, [](int64_t i, T x, T &y) { y = ...; }, x, y);
//
// A pointer to const is an input, and any other an output. A thread reads all of its elements
// before it writes one, so an output may be one of the inputs.
#pragma once

namespace elementwise {

// A block takes a tile, in which each thread has this many vectors. elementwise.yaml counts on it.
constexpr int vectors_per_thread = 2;

// The widest dtype fills 16 bytes, so that no tensor's accesses leave gaps between lanes.
template <class... T>
__device__ constexpr int vector_width() {
  size_t widest = 1;
  ((widest = sizeof(T) > widest ? sizeof(T) : widest), ...);
  return 16 / widest;
}

// A thread's elements of an output, as Count runs of Width.
template <class T, int Count, int Width>
struct Share {
  T *tensor;
  wb::vec<T, Width> runs[Count];

  __device__ void load(int, int64_t) {}
  __device__ void store(int run, int64_t at) const { wb::store(tensor + at, runs[run]); }
};

// The same, of an input.
template <class T, int Count, int Width>
struct Share<const T, Count, Width> {
  const T *tensor;
  wb::vec<T, Width> runs[Count];

  __device__ void load(int run, int64_t at) { runs[run] = wb::load<Width>(tensor + at); }
  __device__ void store(int, int64_t) const {}
};

// Maps the `length` elements from `start`, which must be whole runs. Threads take runs in turn.
template <int Threads, int Count, int Width, class Op, class... Shares>
__device__ __forceinline__ void map_tile(int64_t start, int length, Op op, Shares... shares) {
  const auto each_run = [&](auto visit) {
#pragma unroll
    for (int run = 0; run < Count; run++)
      if (const int at = (run * Threads + threadIdx.x) * Width; at < length) visit(run, start + at);
  };
  each_run([&](int run, int64_t at) { (shares.load(run, at), ...); });
  each_run([&](int run, int64_t at) {
#pragma unroll
    for (int k = 0; k < Width; k++) op(at + k, shares.runs[run][k]...);
    (shares.store(run, at), ...);
  });
}

template <int Threads, class Op, class... T>
__device__ __forceinline__ void map(int64_t n, Op op, T *...tensors) {
  constexpr int width = vector_width<T...>(), count = vectors_per_thread;
  constexpr int tile = Threads * count * width;
  const bool aligned = ((uintptr_t(tensors) % (width * sizeof(T)) == 0) && ...);
  for (int64_t start = int64_t(blockIdx.x) * tile; start < n; start += int64_t(gridDim.x) * tile) {
    const int length = min(n - start, int64_t(tile));
    if (aligned && length % width == 0)
      map_tile<Threads, count, width>(start, length, op, Share<T, count, width>{tensors}...);
    else
      map_tile<Threads, count * width, 1>(start, length, op,
                                          Share<T, count * width, 1>{tensors}...);
  }
}

}  // namespace elementwise
