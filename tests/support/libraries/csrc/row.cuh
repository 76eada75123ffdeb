#pragma once

// Appends to one thread's row of a table.
template <class T>
struct Row {
  T *next;

  __device__ Row(T *table, int columns) : next(table + threadIdx.x * columns) {}
  template <class... Values>
  __device__ void add(Values... values) {
    ((*next++ = T(values)), ...);
  }
};

// Associative, but not commutative: it tells in which order values were combined.
struct Affine {
  unsigned scale, offset;
};
struct Compose {
  __device__ Affine operator()(Affine a, Affine b) const {
    return {a.scale * b.scale, a.offset * b.scale + b.offset};
  }
};
