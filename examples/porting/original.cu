// Ordinary CUDA with a first attempt at AMD. docs/guides/porting.md moves its kernels to templates/.
#include <cuda_runtime.h>

#ifdef USE_ROCM
#define WARP_SIZE 64
#else
#define WARP_SIZE 32
#endif

// One warp takes each row.
__global__ void row_mean(const float *x, float *y, int rows, int cols) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += WARP_SIZE) sum += x[row * cols + c];
  for (int d = WARP_SIZE / 2; d > 0; d /= 2) sum += __shfl_down(sum, d);
  if (threadIdx.x == 0) y[row] = sum / cols;
}

// Packs 32 signs into each word, so it is tied to 32 lanes.
__global__ void pack_signs(const float *x, unsigned *words, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned negative = __ballot_sync(0xffffffff, i < n && x[i] < 0);
  if (i < n && i % 32 == 0) words[i / 32] = negative;
}

void launch_row_mean(const float *x, float *y, int rows, int cols) {
  row_mean<<<(rows + 3) / 4, dim3(WARP_SIZE, 4)>>>(x, y, rows, cols);
}

void launch_pack_signs(const float *x, unsigned *words, int n) {
  pack_signs<<<(n + 255) / 256, 256>>>(x, words, n);
}
