// ATen's description of a tensor of any rank, and the offset of its n-th element.
#pragma once

#include <wb/compat/torch_views.h>

#define MAX_TENSORINFO_DIMS 25

namespace at::cuda::detail {

template <class T, class Index>
struct TensorInfo {
  T *data;
  Index sizes[MAX_TENSORINFO_DIMS], strides[MAX_TENSORINFO_DIMS];
  int dims;

  WB_INLINE bool isContiguous() const { return dims == 1 && strides[0] == 1; }

  using wb_is_view = void;
  template <class Element, int N>
  static WB_INLINE TensorInfo wb_from(const wb::detail::view<Element, N> &view) {
    TensorInfo info{view.data, {}, {}, N};
    for (int d = 0; d < N; d++) info.sizes[d] = view.sizes[d], info.strides[d] = view.strides[d];
    return info;
  }
};

// `Rank` is the tensor's, or -1 if only the tensor tells it.
template <class T, class Index, int Rank>
struct IndexToOffset {
  static WB_INLINE Index get(Index element, const TensorInfo<T, Index> &info) {
    Index offset = 0;
    for (int d = (Rank < 0 ? info.dims : Rank) - 1; d > 0; element /= info.sizes[d--])
      offset += element % info.sizes[d] * info.strides[d];
    return offset + element * info.strides[0];
  }
};

}  // namespace at::cuda::detail
