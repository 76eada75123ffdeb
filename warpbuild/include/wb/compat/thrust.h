// Thrust's pairs and tuples, which are those of cuda::std. NVIDIA's own headers say the same, so
// these agree with the ones that its CUB includes.
#pragma once

#include <cuda/std/tuple>
#include <cuda/std/utility>

namespace thrust {
using ::cuda::std::get, ::cuda::std::tie, ::cuda::std::tuple_element, ::cuda::std::tuple_size;
using ::cuda::std::make_pair, ::cuda::std::make_tuple, ::cuda::std::pair, ::cuda::std::tuple;
}  // namespace thrust
