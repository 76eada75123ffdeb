// Dropout whose bits depend on an element's index alone, and so not on the warp size or the launch.
#pragma once

// Philox4x32-10 (Salmon et al., 2011). Each 64-bit value is taken low word first.
__device__ inline wb::vec<uint32_t, 4> philox(uint64_t key, uint64_t low, uint64_t high) {
  uint32_t a = low, b = low >> 32, c = high, d = high >> 32, key_a = key, key_c = key >> 32;
#pragma unroll
  for (int round = 0; round < 10; round++, key_a += 0x9E3779B9, key_c += 0xBB67AE85) {
    // Products in halves: NVIDIA's compiler spends an addition on each one written in 64 bits.
    const uint32_t high_a = __umulhi(0xD2511F53, a), low_a = 0xD2511F53 * a;
    const uint32_t high_c = __umulhi(0xCD9E8D57, c), low_c = 0xCD9E8D57 * c;
    a = high_c ^ b ^ key_a;
    c = high_a ^ d ^ key_c;
    b = low_c;
    d = low_a;
  }
  return {{a, b, c, d}};
}

// Philox has the key `seed`, and `offset` is the high half of its counter. An element is kept if
// the top 24 bits of its word, as a fraction, are at least p.
struct Dropout {
  uint64_t seed, offset;
  uint32_t least_kept;
  float scale;  // of what is kept

  __device__ Dropout(float p, uint64_t seed, uint64_t offset)
      : seed(seed),
        offset(offset),
        least_kept(uint32_t(ceilf(p * 0x1p24f)) << 8),
        scale(wb::fast_reciprocal(1 - p)) {}

  // Element i takes word i % 4 of counter i / 4. This is for N elements from `first`, which must
  // both be multiples of 4.
  template <int N>
  __device__ wb::vec<bool, N> keeps(uint64_t first) const {
    static_assert(N % 4 == 0);
    wb::vec<bool, N> kept;
    for (int k = 0; k < N; k += 4) {
      const auto words = philox(seed, first / 4 + k / 4, offset);
      for (int i = 0; i < 4; i++) kept[k + i] = words[i] >= least_kept;
    }
    return kept;
  }

  // Other bits, at half the cost. Elements 2i and 2i + 1 share word i, and the second takes it
  // with its halves swapped. So each is kept as often as above, and it depends on the other only
  // if its top 16 bits tie with p's. `first` must be a multiple of N.
  template <int N>
  __device__ wb::vec<bool, N> keeps_in_pairs(uint64_t first) const {
    static_assert(8 % N == 0);
    auto words = philox(seed, first / 8, offset);
    if (N <= 4 && first & 4) words[0] = words[2], words[1] = words[3];
    if (N <= 2 && first & 2) words[0] = words[1];
    wb::vec<bool, N> kept;
    for (int k = 0; k < N; k++) {
      const uint32_t word = words[k / 2];
      const bool is_second = (N == 1 ? first : k) % 2;
      kept[k] = (is_second ? word << 16 | word >> 16 : word) >= least_kept;
    }
    return kept;
  }

  // The same as keeps(), from any `first`. Slower, but it holds just one copy of Philox.
  template <int N>
  __device__ wb::vec<bool, N> keeps_unaligned(uint64_t first) const {
    const int skipped = first % 4;
    uint32_t bits = 0;
#pragma unroll 1
    for (int k = 0; k < skipped + N; k += 4) {
      const auto four = keeps<4>(first - skipped + k);
      bits |= (four[0] | four[1] << 1 | four[2] << 2 | four[3] << 3) << k;
    }
    wb::vec<bool, N> kept;
    for (int k = 0; k < N; k++) kept[k] = bits >> skipped >> k & 1;
    return kept;
  }
};
