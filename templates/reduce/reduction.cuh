// A sum, product, maximum or minimum, chosen at run time. The choice is a uniform branch, so only
// the code inside it is built four times, and not every step of a kernel.
#pragma once

struct Reduction {
  enum : int { sum, prod, max, min };
  int op;

  __device__ float identity() const {
    return op == sum ? 0 : op == prod ? 1 : op == max ? -INFINITY : INFINITY;
  }

  // Calls body(combine). Unlike fmaxf and fminf, every `combine` passes on a NaN.
  template <class Body>
  __device__ __forceinline__ void choose(Body body) const {
    if (op == sum)
      body([](float a, float b) { return a + b; });
    else if (op == prod)
      body([](float a, float b) { return a * b; });
    else if (op == max)
      body([](float a, float b) { return a > b || a != a ? a : b; });
    else
      body([](float a, float b) { return a < b || a != a ? a : b; });
  }

  template <int N, class Values>
  __device__ __forceinline__ void merge_into(wb::vec<float, N> &results,
                                             const Values &values) const {
    choose([&](auto combine) {
      for (int k = 0; k < N; k++) results[k] = combine(results[k], values[k]);
    });
  }

  __device__ float operator()(float a, float b) const {
    const float extreme = (op == max ? a > b : a < b) || a != a ? a : b;
    return op == sum ? a + b : op == prod ? a * b : extreme;
  }
};
