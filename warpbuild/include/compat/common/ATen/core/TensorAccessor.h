// ATen's accessors, which index a tensor as x[i][j].
#pragma once

#include <wb/compat/torch_views.h>

namespace at {

template <class T>
struct DefaultPtrTraits {
  using PtrType = T *;
};
template <class T>
struct RestrictPtrTraits {
  using PtrType = T *__restrict__;
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
class TensorAccessor {
 public:
  WB_INLINE TensorAccessor(T *data, const Index *sizes, const Index *strides)
      : first(data), sizes(sizes), strides(strides) {}

  WB_INLINE Index size(Index d) const { return sizes[d]; }
  WB_INLINE Index stride(Index d) const { return strides[d]; }
  WB_INLINE T *data() const { return first; }
  WB_INLINE decltype(auto) operator[](Index i) const {
    if constexpr (N == 1)
      return first[strides[0] * i];
    else
      return TensorAccessor<T, N - 1, Traits, Index>(first + strides[0] * i, sizes + 1,
                                                     strides + 1);
  }

 private:
  T *first;
  const Index *sizes, *strides;
};

// Unlike the other, it holds its own copy of the sizes and strides.
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
class GenericPackedTensorAccessor {
 public:
  template <class Source>
  WB_INLINE GenericPackedTensorAccessor(T *data, const Source *sizes, const Source *strides)
      : first(data) {
    for (size_t d = 0; d < N; d++) this->sizes[d] = sizes[d], this->strides[d] = strides[d];
  }

  WB_INLINE Index size(Index d) const { return sizes[d]; }
  WB_INLINE Index stride(Index d) const { return strides[d]; }
  WB_INLINE T *data() const { return first; }
  WB_INLINE decltype(auto) operator[](Index i) const {
    return TensorAccessor<T, N, Traits, Index>(first, sizes, strides)[i];
  }

  using wb_is_view = void;
  template <class Element>
  static WB_INLINE GenericPackedTensorAccessor
  wb_from(const wb::detail::view<Element, int(N)> &view) {
    return {view.data, view.sizes, view.strides};
  }

 private:
  T *first;
  Index sizes[N], strides[N];
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, Traits, int32_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, Traits, int64_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, Traits, Index>;

}  // namespace at
