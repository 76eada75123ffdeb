// See library_begin.h.
#ifdef __HIP__
#pragma clang force_cuda_host_device end
#endif
