// See library_begin.h.
#if defined(__HIP__) && !defined(WB_STAND_IN)
#pragma clang force_cuda_host_device end
#endif
