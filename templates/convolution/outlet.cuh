// Where a block puts its planes of results.
#pragma once

namespace depthwise {

// A row that is not whole vectors is written in scraps, which global memory takes slowly. So if
// planes are small, each block makes `staged` whole ones in shared memory, and then copies them.
// If `staged` is 0, results go straight to the tensor.
template <class T>
struct Outlet {
  T *tensor;
  int64_t planes, stride, area;
  int staged;
  unsigned block;

  __device__ T *plane(unsigned number) const {
    return staged ? stage(number - block * staged) : tensor + number * stride;
  }

  // Every thread must make the call.
  template <int Threads>
  __device__ void flush() const {
    if (!staged) return;
    __syncthreads();
    const int64_t first = block * staged;
    const int count = min(planes - first, int64_t(staged));
#pragma unroll 1
    for (int i = wb::warp_id(); i < count; i += Threads / wb::warp_size) {
      const T *from = stage(i);
      T *to = tensor + (first + i) * stride;
#pragma unroll 1
      for (int k = wb::lane_id(); k < int(area); k += wb::warp_size) to[k] = from[k];
    }
  }

  __device__ T *stage(int i) const {
    extern __shared__ __align__(16) unsigned char bytes[];
    return reinterpret_cast<T *>(bytes) + i * int(area);
  }
};

}  // namespace depthwise
