// log(sum(exp(x))) in one pass, as a running maximum and a sum that is scaled to it.
#pragma once

#include <cfloat>

#include "wide.cuh"

struct LogSumExp {
  // Not -inf, which would turn a thread that sees only -inf into NaN. The edge rules then need no
  // code: a row of -inf has a sum of 0, and one with NaN or +inf has a sum of NaN.
  float top = -FLT_MAX;
  float sum = 0;  // of exp(x - top)

  template <int N>
  __device__ void add(const wide::Floats<N> &x) {
    float new_top = top;
    for (int k = 0; k < N; k++) new_top = fmaxf(new_top, x[k]);
    raise_top(new_top);
    for (int k = 0; k < N; k++) sum += wb::fast_exp(x[k] - top);
  }

  // Turns each thread's into the whole group's. The groups are in row_groups.cuh.
  template <class Group>
  __device__ void combine(Group group) {
    raise_top(group.max(top));
    sum = group.sum(sum);
  }

  __device__ float value() const { return top + logf(sum); }

  __device__ void raise_top(float new_top) {
    sum *= wb::fast_exp(top - new_top);
    top = new_top;
  }
};

// A row's lse as `large + small`. Take `large` from a logit first.
struct SplitLse {
  float large, small = 0;

  // Rounding such an lse to a float costs exp(x - lse) more than 1e-5, and at 1e9 all of log(sum).
  __device__ bool is_coarse() const { return fabsf(large) > 256; }

  // Reads the row again. An lse that is not this row's, as of a shard of the classes, is kept.
  template <class Row, class Group>
  __device__ void refine(Row row, Group group) {
    LogSumExp total;
    row.read([&](auto, auto x) { total.add(x); });
    total.combine(group);
    if (fabsf(total.value() - large) <= FLT_EPSILON * fabsf(large))
      large = total.top, small = logf(total.sum);
  }
};
