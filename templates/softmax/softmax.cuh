// The mathematics of the softmax family. Each operation is a struct of a row's statistics:
//   inputs          how many tensors it reads
//   reduced         how many of those, from the first, the statistics depend on
//   padding         an element that changes no statistic
//   add(...)        takes in some columns of those
//   combine(group)  turns each thread's statistics into the whole group's
//   mapping()       the function that gives the output, for rowwise::Row::write
#pragma once

#include "log_sum_exp.cuh"

namespace softmax_ops {

template <bool Log>
struct Forward : LogSumExp {
  static constexpr int inputs = 1, reduced = 1;
  static constexpr float padding = -INFINITY;

  __device__ auto mapping() const {
    return [top = top, norm = Log ? logf(sum) : wb::fast_reciprocal(sum)](auto at, auto x) {
      for (int k = 0; k < at.size; k++)
        x[k] = Log ? x[k] - top - norm : wb::fast_exp(x[k] - top) * norm;
      return x;
    };
  }
};

template <bool Log>
struct Backward {
  static constexpr int inputs = 2, reduced = Log ? 1 : 2;
  static constexpr float padding = 0;
  float sum = 0;  // of dy, or of dy * y

  template <int N>
  __device__ void add(const wide::Floats<N> &dy) {
    for (int k = 0; k < N; k++) sum += dy[k];
  }

  template <int N>
  __device__ void add(const wide::Floats<N> &dy, const wide::Floats<N> &y) {
    for (int k = 0; k < N; k++) sum += dy[k] * y[k];
  }

  template <class Group>
  __device__ void combine(Group group) {
    sum = group.sum(sum);
  }

  __device__ auto mapping() const {
    return [sum = sum](auto at, auto dy, auto y) {
      for (int k = 0; k < at.size; k++)
        dy[k] = Log ? dy[k] - wb::fast_exp(y[k]) * sum : y[k] * (dy[k] - sum);
      return dy;
    };
  }
};

}  // namespace softmax_ops
