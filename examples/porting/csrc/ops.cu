// An ordinary PyTorch extension, with a first attempt at AMD. See docs/guides/porting.md.
#include <ATen/AccumulateType.h>
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

#ifdef USE_ROCM
#define WARP_SIZE 64
#else
#define WARP_SIZE 32
#endif

// One warp takes each row.
template <typename scalar_t>
__global__ void row_mean_kernel(const scalar_t *x, scalar_t *y, int rows, int cols) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  at::acc_type<scalar_t, true> sum = 0;
  for (int c = threadIdx.x; c < cols; c += WARP_SIZE) sum += x[row * cols + c];
  for (int d = WARP_SIZE / 2; d > 0; d /= 2) sum += __shfl_down_sync(__activemask(), sum, d);
  if (threadIdx.x == 0) y[row] = sum / cols;
}

// Packs 32 signs into each word, so it is tied to 32 lanes.
__global__ void pack_signs_kernel(const float *x, int *words, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned negative = __ballot_sync(0xffffffff, i < n && x[i] < 0);
  if (i < n && i % 32 == 0) words[i / 32] = negative;
}

torch::Tensor row_mean(torch::Tensor x) {
  TORCH_CHECK(x.dim() == 2 && x.is_contiguous() && x.size(1) > 0);
  const int rows = x.size(0), cols = x.size(1);
  const auto y = x.new_empty({rows});
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "row_mean", [&] {
    row_mean_kernel<<<(rows + 3) / 4, dim3(WARP_SIZE, 4), 0, at::cuda::getCurrentCUDAStream()>>>(
        x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), rows, cols);
  });
  return y;
}

torch::Tensor pack_signs(torch::Tensor x) {
  TORCH_CHECK(x.dim() == 1 && x.is_contiguous());
  const int n = x.size(0);
  const auto words = x.new_empty({(n + 31) / 32}, torch::kInt32);
  pack_signs_kernel<<<(n + 255) / 256, 256, 0, at::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), words.data_ptr<int>(), n);
  return words;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("row_mean", &row_mean);
  module.def("pack_signs", &pack_signs);
}
