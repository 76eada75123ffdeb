// On AMD, the functions between this and library_end.h are for the device too.
#ifdef __HIP__
#pragma clang force_cuda_host_device begin
#endif
