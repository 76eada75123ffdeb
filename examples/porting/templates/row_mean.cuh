// One warp takes each row.
__global__ void row_mean(const float *x, float *y, int rows, int cols) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += WARP_SIZE) sum += x[row * cols + c];
  for (int d = WARP_SIZE / 2; d > 0; d /= 2) sum += __shfl_down(sum, d);
  if (threadIdx.x == 0) y[row] = sum / cols;
}
