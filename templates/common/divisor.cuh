// Division by a size in three instructions, where `/` takes over twenty. The host works out the
// inverse, with a `let` of ceil_div(1 << 62, max(size, 1)).
#pragma once

struct Divisor {
  int64_t size, inverse;

  // Exact if `n` is below 2^31, and the size is at most that.
  __device__ unsigned into(unsigned n) const {
    const uint32_t high = inverse >> 32, low = inverse & 0xffffffff;
    return (uint64_t(n) * high + __umulhi(n, low)) >> 30;
  }
  __device__ int64_t into(int64_t n) const { return n / size; }

  template <class Integer>
  __device__ Integer remainder_of(Integer n) const {
    return n - into(n) * Integer(size);
  }
};
