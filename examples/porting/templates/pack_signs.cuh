// Packs 32 signs into each word, so it is tied to 32 lanes.
__global__ void pack_signs(const float *x, unsigned *words, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned negative = __ballot_sync(0xffffffff, i < n && x[i] < 0);
  if (i < n && i % 32 == 0) words[i / 32] = negative;
}
