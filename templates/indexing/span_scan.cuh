// A running sum over the whole device, in two launches with one grid of whole warps. Each block
// owns a span of the terms: the first launch sums the spans, and the second scans each from its own
// offset.
#pragma once

// `add` is associative and commutative, with 0 as its identity. term(i) is for i below n.
template <class Sum, class Add, class Term>
class SpanScan {
 public:
  __device__ SpanScan(Sum *span_sums, int64_t n, Add add, Term term)
      : span_sums(span_sums), add(add), term(term) {
    const int64_t span = ((n + round() - 1) / round() + gridDim.x - 1) / gridDim.x * round();
    begin = blockIdx.x * span;
    end = min(begin + span, n);
  }

  // Not needed if the grid has one block.
  __device__ void sum_span() const {
    Sum sum = 0;
    for (int64_t i = begin + threadIdx.x; i < end; i += blockDim.x) sum = add(sum, term(i));
    sum = wb::block_reduce(sum, add);
    if (threadIdx.x == 0) span_sums[blockIdx.x] = sum;
  }

  // Calls visit(i, the sum of terms 0 to i).
  template <class Visit>
  __device__ void scan_span(Visit visit) const {
    Sum before = 0;
    for (unsigned s = threadIdx.x; s < blockIdx.x; s += blockDim.x)
      before = add(before, span_sums[s]);
    before = wb::block_reduce(before, add);

#pragma unroll 1
    for (int64_t start = begin; start < end; start += round()) {
      // Neighbouring lanes take neighbouring terms.
      const int64_t first = start + wb::warp_id() * wb::warp_size * per_thread + wb::lane_id();
      const auto index = [=](int k) { return first + k * wb::warp_size; };
      Sum sums[per_thread], of_warp = 0, of_round;
      for (int k = 0; k < per_thread; k++) sums[k] = term(min(index(k), end - 1));
      for (int k = 0; k < per_thread; k++) {
        sums[k] = add(of_warp, wb::warp_scan(index(k) < end ? sums[k] : 0, add));
        of_warp = wb::shfl(sums[k], wb::warp_size - 1);
      }
      const bool is_last_lane = wb::lane_id() == wb::warp_size - 1;
      const Sum earlier = wb::block_exclusive_scan(is_last_lane ? of_warp : 0, add, 0, &of_round);
      for (int k = 0; k < per_thread; k++)
        if (index(k) < end) visit(index(k), add(add(before, earlier), sums[k]));
      before = add(before, of_round);
    }
  }

 private:
  static constexpr int per_thread = 4;
  static __device__ int round() { return blockDim.x * per_thread; }

  Sum *span_sums;
  Add add;
  Term term;
  int64_t begin, end;
};
