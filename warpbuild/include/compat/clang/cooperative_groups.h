// Cooperative groups within a block. A tile is a group of lanes, so one of 32 is right at any
// width.
#pragma once

#include <wb/device.h>

namespace cooperative_groups {

// A block, or a tile whose size need not be a constant.
class thread_group {
 public:
  WB_INLINE explicit thread_group(unsigned lanes) : lanes(lanes) {}

  WB_INLINE unsigned size() const { return lanes ? lanes : wb::detail::thread_count(); }
  WB_INLINE unsigned num_threads() const { return size(); }
  WB_INLINE unsigned thread_rank() const {
    return wb::detail::linear_thread_id() & (lanes - 1);  // all bits, for a block
  }
  WB_INLINE void sync(WB_CALL_SITE) const {
    lanes ? wb::sync_warp(lanes, site) : __syncthreads(site);
  }

 private:
  unsigned lanes;  // 0 for the whole block
};

struct thread_block : thread_group {
  WB_INLINE thread_block() : thread_group(0) {}

  static WB_INLINE dim3 group_index() { return blockIdx; }
  static WB_INLINE dim3 thread_index() { return threadIdx; }
  static WB_INLINE dim3 group_dim() { return blockDim; }
  static WB_INLINE dim3 dim_threads() { return blockDim; }
};

// It numbers the threads, but cannot wait for them: that takes a cooperative launch.
struct grid_group {
  static WB_INLINE uint64_t num_blocks() { return uint64_t(gridDim.x) * gridDim.y * gridDim.z; }
  static WB_INLINE uint64_t block_rank() {
    return blockIdx.x + gridDim.x * (blockIdx.y + uint64_t(gridDim.y) * blockIdx.z);
  }
  static WB_INLINE uint64_t size() { return num_blocks() * wb::detail::thread_count(); }
  static WB_INLINE uint64_t num_threads() { return size(); }
  static WB_INLINE uint64_t thread_rank() {
    return block_rank() * wb::detail::thread_count() + wb::detail::linear_thread_id();
  }
  static WB_INLINE dim3 block_index() { return blockIdx; }
  static WB_INLINE dim3 dim_blocks() { return gridDim; }
  __attribute__((
      unavailable("a grid cannot wait for itself here: use `steps`"))) static __device__ void
  sync();
};

template <unsigned Size, class Parent = void>
class thread_block_tile : public thread_group {
  static_assert(Size <= 32 && (Size & (Size - 1)) == 0,
                "here, a tile must be a power of two of at most 32 threads");

 public:
  WB_INLINE explicit thread_block_tile(const thread_group &parent)
      : thread_group(Size),
        tile_rank(parent.thread_rank() / Size),
        tiles((parent.size() + Size - 1) / Size) {}
  template <class Other>
  WB_INLINE thread_block_tile(const thread_block_tile<Size, Other> &other)
      : thread_group(Size), tile_rank(other.meta_group_rank()), tiles(other.meta_group_size()) {}

  static WB_INLINE constexpr unsigned size() { return Size; }
  static WB_INLINE constexpr unsigned num_threads() { return Size; }
  WB_INLINE unsigned meta_group_rank() const { return tile_rank; }
  WB_INLINE unsigned meta_group_size() const { return tiles; }

#define WB_SHUFFLE(name)                                       \
  template <class T>                                           \
  WB_INLINE T name(T value, int operand, WB_CALL_SITE) const { \
    return wb::name(value, operand, Size, site);               \
  }
  WB_SHUFFLE(shfl)
  WB_SHUFFLE(shfl_up)
  WB_SHUFFLE(shfl_down)
  WB_SHUFFLE(shfl_xor)
#undef WB_SHUFFLE

  WB_INLINE int any(int predicate, WB_CALL_SITE) const { return wb::any(predicate, Size, site); }
  WB_INLINE int all(int predicate, WB_CALL_SITE) const { return wb::all(predicate, Size, site); }
  WB_INLINE unsigned ballot(int predicate, WB_CALL_SITE) const {
    return unsigned(wb::ballot(predicate, Size, site));
  }

  template <class T>
  WB_INLINE unsigned match_any(T value, WB_CALL_SITE) const {
    const wb::lane_mask lanes = __match_any_sync(wb::detail::group_mask(Size, site), value, site);
    return unsigned(lanes >> wb::detail::first_lane_of_group(Size));
  }
  template <class T>
  WB_INLINE unsigned match_all(T value, int &all_match, WB_CALL_SITE) const {
    const unsigned lanes = match_any(value, site);
    all_match = lanes == unsigned(wb::lanes_below(Size));
    return all_match ? lanes : 0;
  }

 private:
  unsigned tile_rank, tiles;
};

WB_INLINE thread_block this_thread_block() { return {}; }
WB_INLINE grid_group this_grid() { return {}; }
WB_INLINE void sync(const thread_group &group, WB_CALL_SITE) { group.sync(site); }

template <unsigned Size, class Parent>
WB_INLINE thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
  return thread_block_tile<Size, Parent>(static_cast<const thread_group &>(parent));
}

WB_INLINE thread_group tiled_partition(const thread_group &, unsigned size) {
  return thread_group(size);
}

}  // namespace cooperative_groups
