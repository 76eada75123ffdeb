// A stable sort of long rows of keys, after Adinets and Merrill's Onesweep (2022). One launch
// counts every digit. Then each digit, from the lowest, takes one launch, in which a block orders a
// tile and learns where its keys go by looking back at the earlier tiles. See radix_sort.yaml for
// its use.
#pragma once

#include <wb/sort.h>

namespace radix_sort {

using wb::detail::digit_at;
using wb::detail::digit_bits;
using wb::detail::digit_values;

// What a tile tells later ones about a digit. One word holds it all, so it needs no fence.
namespace report {

constexpr uint32_t none = 0, final_flag = 1u << 31;

// How many keys of this tile have the digit.
__device__ inline uint32_t partial(uint32_t count) { return count + 1; }
// Where the next tile's first such key goes.
__device__ inline uint32_t final(uint32_t end) { return end | final_flag; }

// Where this tile's first such key goes, from its own slot. The first tile's report is final.
__device__ inline uint32_t look_back(volatile uint32_t *slot, int earlier_tiles) {
  constexpr int window = 4;  // reports that are requested together
  uint32_t sum = 0;
  for (int back = 1;;) {
    uint32_t reports[window];
    for (int k = 0; k < window; k++)
      reports[k] = slot[-digit_values * min(back + k, earlier_tiles)];
    for (const uint32_t one : reports) {
      if (one == none) break;
      if (one & final_flag) return sum + (one - final_flag);
      sum += one - 1;
      back++;
    }
  }
}

}  // namespace report

template <class Key>
struct Entries {
  Key *keys;
  uint32_t *positions;
};

template <class Key, int Threads, int PerThread>
class Sorter {
  static_assert(Threads >= digit_values, "each digit needs a thread");
  static constexpr int tile_size = Threads * PerThread;

 public:
  __device__ Sorter(void *keys, uint32_t *positions, uint32_t *state, int64_t rows, int64_t length,
                    int passes)
      : first{static_cast<Key *>(keys), positions},
        state(state),
        rows(rows),
        length(length),
        tiles((this->length + tile_size - 1) / tile_size),
        passes(passes) {}

  // Stores the keys and counts their digits, with `parts` blocks for each row.
  template <class KeyOf>
  __device__ __forceinline__ void count_digits(unsigned parts, KeyOf key_of) const {
    __shared__ uint32_t counts[sizeof(Key) * digit_values];
    const int64_t row = blockIdx.x / parts;
    for (int i = threadIdx.x; i < passes * digit_values; i += Threads) counts[i] = 0;
    __syncthreads();

    constexpr int batch = 4;  // loads in flight
    Key *keys = first.keys + row * length;
#pragma unroll 1
    for (uint32_t i = blockIdx.x % parts * batch * Threads + threadIdx.x; i < length;
         i += parts * batch * Threads) {
      Key held[batch];
#pragma unroll
      for (int k = 0; k < batch; k++) held[k] = key_of(row, min(i + k * Threads, length - 1));
#pragma unroll
      for (int k = 0; k < batch; k++) {
        if (i + k * Threads >= length) break;
        keys[i + k * Threads] = held[k];
        for (int pass = 0; pass < int(sizeof(Key)); pass++)
          if (pass < passes)
            atomicAdd(&counts[pass * digit_values + digit_at(held[k], pass * digit_bits)], 1u);
      }
    }
    __syncthreads();

    const Key any_key = key_of(0, 0);
#pragma unroll 1
    for (int pass = 0; pass < passes; pass++) {
      const unsigned digit = threadIdx.x;
      const uint32_t count = digit < digit_values ? counts[pass * digit_values + digit] : 0;
      if (count) atomicAdd(&totals(pass, row)[digit], count);
      const bool varies = __syncthreads_or(count && digit != digit_at(any_key, pass * digit_bits));
      if (varies && threadIdx.x == 0) atomicOr(varying_digits(), 1u << pass);
    }
  }

  // If Delivers, the last pass calls deliver(row, place, key, position) and stores nothing.
  template <bool Delivers, class Deliver>
  __device__ __forceinline__ void sort_by_digit(int pass, Deliver deliver) const {
    __shared__ wb::sort_counters counters[Threads / wb::warp_size];
    __shared__ uint32_t ticket, displacements[digit_values];
    extern __shared__ __align__(16) uint32_t staged_positions[];
    Key *staged_keys = reinterpret_cast<Key *>(staged_positions + tile_size);

    const uint32_t needed = needed_passes();
    if (!(needed >> pass & 1)) return;
    const int passes_done = __popc(needed & ((1u << pass) - 1)), shift = pass * digit_bits;

    // Tiles are taken in order, so that a block only ever waits for blocks that have started.
    if (threadIdx.x == 0) ticket = atomicAdd(next_ticket(pass), 1u);
    __syncthreads();
    const uint32_t row = ticket / tiles, tile = ticket % tiles, start = tile * tile_size;
    const int count = min(length - start, uint32_t(tile_size));

    const int own_first = wb::detail::held_index<PerThread>(0);
    const Entries<Key> from = buffer(passes_done, int64_t(row) * length + start + own_first);
    wb::detail::widened<Key> keys[PerThread];
    uint32_t positions[PerThread];
#pragma unroll
    for (int k = 0, i = 0; k < PerThread; k++, i += wb::warp_size) {
      keys[k] = Key(-1);
      positions[k] = start + own_first + i;
      if (i < count - own_first) keys[k] = from.keys[i];
      if (i < (passes_done ? count - own_first : 0)) positions[k] = from.positions[i];
    }
    // Through shared memory, so that neighbouring threads store to neighbouring addresses.
    wb::detail::rank_by_digit(keys, count, shift, counters, [&](int k, int place) {
      staged_keys[place] = keys[k];
      staged_positions[place] = positions[k];
    });

    const unsigned digit = threadIdx.x;
    const bool has_digit = digit < digit_values;
    volatile uint32_t *slot = reports(pass, ticket) + digit;
    uint32_t in_tile = 0, in_row = 0, occurrences = 0;  // the first two: where the digit starts
    if (has_digit) {
      in_tile = counters[0].of_digit[digit];
      occurrences = (digit + 1 < digit_values ? counters[0].of_digit[digit + 1] : count) - in_tile;
      if (tile > 0) *slot = report::partial(occurrences);
    }
    if (tile == 0)
      in_row = wb::block_exclusive_scan(has_digit ? totals(pass, row)[digit] : 0, wb::plus(), 0);
    if (has_digit) {
      if (tile > 0) in_row = report::look_back(slot, tile);
      *slot = report::final(in_row + occurrences);
      displacements[digit] = in_row - in_tile;
    }
    __syncthreads();

    const Entries<Key> to = buffer(passes_done + 1, int64_t(row) * length);
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += Threads) {
      const Key key = staged_keys[i];
      const uint32_t place = displacements[digit_at(key, shift)] + i;
      if (Delivers && needed >> pass == 1) {
        deliver(row, place, key, staged_positions[i]);
      } else {
        to.keys[place] = key;
        to.positions[place] = staged_positions[i];
      }
    }
  }

  // For a later launch, if there is at least one key.
  __device__ Entries<const Key> sorted() const {
    const Entries<Key> last = buffer(__popc(needed_passes()), 0);
    return {last.keys, last.positions};
  }

 private:
  // Each pass reads one buffer and writes the other.
  __device__ Entries<Key> buffer(int passes_done, int64_t offset) const {
    if (passes_done % 2) offset += rows * length;
    return {first.keys + offset, first.positions + offset};
  }

  // One bit for each. If all keys are equal, one pass still has to write the positions.
  __device__ uint32_t needed_passes() const { return max(*varying_digits(), 1u); }

  __device__ uint32_t *record(int pass, int64_t index) const {
    return state + (pass * (1 + rows * (1 + tiles)) + index) * digit_values;
  }
  __device__ uint32_t *next_ticket(int pass) const { return record(pass, 0); }
  __device__ uint32_t *varying_digits() const { return record(0, 0) + digit_values / 2; }
  __device__ uint32_t *totals(int pass, int64_t row) const { return record(pass, 1 + row); }
  __device__ uint32_t *reports(int pass, int64_t tile) const {
    return record(pass, 1 + rows + tile);
  }

  Entries<Key> first;
  uint32_t *state;
  int64_t rows;
  uint32_t length, tiles;
  int passes;
};

}  // namespace radix_sort
