// On AMD, the functions between this and library_end.h are for the device too.
#if defined(__HIP__) && !defined(WB_STAND_IN)
#pragma clang force_cuda_host_device begin
#endif
