// wb::view, which makes any of ATen's descriptions of a tensor from a kernel's arguments.
#pragma once

#include <wb/compat/torch_floats.h>

namespace wb {
namespace detail {

template <class T, int N>
struct view {
  T *data;
  int64_t sizes[N], strides[N];

  // To a packed accessor or a TensorInfo, whichever the function that is called takes.
  template <class View, class = typename View::wb_is_view>
  WB_INLINE operator View() const {
    return View::wb_from(*this);
  }
};

}  // namespace detail

template <class T, int N>
WB_INLINE auto view(const T *tensor, const int64_t (&sizes)[N], const strides<N> &strides) {
  detail::view<scalar_t<T>, N> result{as_torch(tensor), {}, {}};
  for (int d = 0; d < N; d++) result.sizes[d] = sizes[d], result.strides[d] = strides[d];
  return result;
}

// Of a contiguous tensor.
template <class T, int N>
WB_INLINE auto view(const T *tensor, const int64_t (&sizes)[N]) {
  strides<N> strides;
  for (int d = N - 1; d >= 0; d--)
    strides.values[d] = d == N - 1 ? 1 : strides[d + 1] * sizes[d + 1];
  return view(tensor, sizes, strides);
}

}  // namespace wb
