// The parts of rotary position embedding: where a token's angles come from, and the rotation.
#pragma once

#include "bisect.cuh"
#include "wide.cuh"

namespace rope {

// Where pair `index` of a head's `count` pairs of vectors begins. The channels from `r` on are only
// copied, but go in pairs too; an odd vector there is its own partner.
struct Pair {
  bool in_tail;
  int first, second;

  __device__ Pair(int index, int count, int width, int r, int d) {
    const int channel = index * width;
    in_tail = channel >= r / 2;
    first = in_tail ? channel + r / 2 : channel;
    second = channel + (in_tail ? count * width : r / 2);
    if (second >= d) second = first;
  }
};

// The cosines and sines of N consecutive channels.
template <int N>
struct Turns {
  wide::Floats<N> cos, sin;
};

struct Angles {
  const float *radians;

  // The fast sine is good only near 0, and sincosf is too slow for tensors with few heads. So whole
  // turns are removed first, with 1 / 2 pi in two floats, which loses nothing up to 2^24 radians.
  template <int N>
  __device__ Turns<N> at(int64_t index) const {
    constexpr float high = M_1_PI / 2, low = M_1_PI / 2 - high, full_turn = 2 * M_PI;
    const auto angles = wide::load<N>(radians + index);
    Turns<N> turns;
    for (int k = 0; k < N; k++) {
      const float a = angles[k], fraction = fmaf(a, low, fmaf(a, high, -rintf(a * high)));
      __sincosf(fraction * full_turn, &turns.sin[k], &turns.cos[k]);
    }
    return turns;
  }
};

template <class T>
struct Tables {
  const T *cos, *sin;

  template <int N>
  __device__ Turns<N> at(int64_t index) const {
    return {wide::load<N>(cos + index), wide::load<N>(sin + index)};
  }
};

// Rotates channels u by angles a, and their partners v by angles b. The gradient is the transpose,
// which is not the inverse where a and b differ.
template <bool Backward, int N>
__device__ void rotate(wide::Floats<N> &u, wide::Floats<N> &v, const Turns<N> &a,
                       const Turns<N> &b) {
  for (int k = 0; k < N; k++) {
    const float to_u = v[k] * (Backward ? b.sin[k] : -a.sin[k]);
    const float to_v = u[k] * (Backward ? -a.sin[k] : b.sin[k]);
    u[k] = u[k] * a.cos[k] + to_u;
    v[k] = v[k] * b.cos[k] + to_v;
  }
}

// A packed token's position in its sequence, or -1 if it is in none.
__device__ inline int64_t position_in_sequence(int64_t token, const int32_t *starts,
                                               int64_t sequences) {
  if (sequences < 1 || token < starts[0] || token >= starts[sequences]) return -1;
  const int64_t next = bisect<int64_t>(1, sequences, [&](int64_t i) { return starts[i] <= token; });
  return token - starts[next - 1];
}

}  // namespace rope
