// ATen's atomics, which take every type of number.
#pragma once

#include <wb/compat/torch_floats.h>

namespace wb::detail {

// A number that is smaller than a word is updated within the word that holds it.
template <class T, class Update>
WB_INLINE T update_any(T *address, Update update) {
  if constexpr (sizeof(T) > 1) {
    return atomic_update(address, update);
  } else {
    const unsigned offset = uintptr_t(address) % 4, shift = 8 * offset;
    const auto on_word = [=](uint32_t word) {
      return (word & ~(0xffu << shift)) | uint32_t(uint8_t(update(T(word >> shift & 0xff))))
                                              << shift;
    };
    return T(atomic_update(reinterpret_cast<uint32_t *>(address - offset), on_word) >> shift &
             0xff);
  }
}

}  // namespace wb::detail

#define WB_TORCH_ATOMIC(name, result)                                         \
  template <class T>                                                          \
  WB_INLINE T name(T *address, wb::detail::same_t<T> value) {                 \
    return wb::detail::update_any(address, [=](T old) { return T(result); }); \
  }
WB_TORCH_ATOMIC(gpuAtomicMul, old *value)
// Unlike atomicMax and atomicMin, these keep a NaN.
WB_TORCH_ATOMIC(gpuAtomicMax, value != value || old < value ? value : old)
WB_TORCH_ATOMIC(gpuAtomicMin, value != value || value < old ? value : old)
#undef WB_TORCH_ATOMIC

template <class T>
WB_INLINE T gpuAtomicAdd(T *address, wb::detail::same_t<T> value) {
  if constexpr (wb::detail::is_atomic_number<T>)
    return atomicAdd(address, value);
  else
    return wb::detail::update_any(address, [=](T old) { return T(old + value); });
}

template <class T>
WB_INLINE void gpuAtomicAddNoReturn(T *address, wb::detail::same_t<T> value) {
  gpuAtomicAdd(address, value);
}

template <class Native>
WB_INLINE auto atomicAdd(c10::detail::reduced_float<Native> *address,
                         wb::detail::same_t<c10::detail::reduced_float<Native>> value) {
  return gpuAtomicAdd(address, value);
}

namespace at::native {

template <class T, class Index>
WB_INLINE void fastAtomicAdd(T *tensor, Index index, wb::detail::same_t<Index>,
                             wb::detail::same_t<T> value, bool) {
  gpuAtomicAdd(tensor + index, value);
}

}  // namespace at::native
