// The softmax family, as operations for rowwise.cuh.
#pragma once

#include <cfloat>

#include "fast_exp.cuh"

namespace softmax_ops {

template <bool Log>
struct Forward {
  static constexpr int inputs = 1, reduced = 1;
  // Not -inf, which would turn a thread that sees only -inf into NaN. The edge rules then need no
  // code: a row of -inf has a sum of 0, and one with NaN or +inf has a sum of NaN.
  float top = -FLT_MAX;
  float sum = 0;  // of exp(x - top)

  template <int N>
  __device__ void add(const float (&columns)[reduced][N]) {
    float new_top = top;
    for (float x : columns[0]) new_top = fmaxf(new_top, x);
    raise_top(new_top);
    for (float x : columns[0]) sum += fast_exp(x - top);
  }

  template <class Group>
  __device__ void combine(Group group) {
    raise_top(group.max(top));
    sum = group.sum(sum);
  }

  __device__ auto mapping() const {
    return [top = top, norm = Log ? logf(sum) : __fdividef(1, sum)](float x) {
      return Log ? x - top - norm : fast_exp(x - top) * norm;
    };
  }

  __device__ void raise_top(float new_top) {
    sum *= fast_exp(top - new_top);
    top = new_top;
  }
};

// Its inputs are dy and y.
template <bool Log>
struct Backward {
  static constexpr int inputs = 2, reduced = Log ? 1 : 2;
  float sum = 0;  // of dy, or of dy * y

  template <int N>
  __device__ void add(const float (&columns)[reduced][N]) {
    for (int k = 0; k < N; k++) {
      if constexpr (Log)
        sum += columns[0][k];
      else
        sum += columns[0][k] * columns[1][k];
    }
  }

  template <class Group>
  __device__ void combine(Group group) {
    sum = group.sum(sum);
  }

  __device__ auto mapping() const {
    return [sum = sum](float dy, float y) { return Log ? dy - fast_exp(y) * sum : y * (dy - sum); };
  }
};

}  // namespace softmax_ops
