#pragma once

// Appends a thread's results to its row of a table.
template <class T>
struct Record {
  T *next;

  template <class... Values>
  __device__ void operator()(Values... values) {
    ((*next++ = T(values)), ...);
  }
};

__device__ inline int thread_number() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

// The map t -> scale * t + offset. Composing maps is associative but not commutative.
struct Affine {
  uint32_t scale, offset;
};

struct Compose {
  __device__ Affine operator()(Affine first, Affine then) const {
    return {then.scale * first.scale, then.scale * first.offset + then.offset};
  }
};
