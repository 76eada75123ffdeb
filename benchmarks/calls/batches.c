/* Batches of calls from C, for measure.py: the driver alone, and the same kernel through the API. */
#include <cuda.h>
#include <stdlib.h>
#include <tiny.h>

static CUfunction function;

int load(const void *fatbin) {
  CUmodule module;
  return cuModuleLoadData(&module, fatbin) ||
         cuModuleGetFunction(&function, module, "wb_negate_kernel");
}

void bare(int count, void *x, void *y, int64_t n, void *stream) {
  void *params[] = {&x, &y, &n};
  while (count--)
    if (cuLaunchKernel(function, 1, 1, 1, 128, 1, 1, 0, stream, params, NULL)) abort();
}

void c_api(int count, void *x, void *y, int64_t n, void *stream) {
  const tiny_negate_args args = {.x = x, .y = y, .n = n};
  while (count--)
    if (tiny_negate(&args, tiny_cuda(stream))) abort();
}
