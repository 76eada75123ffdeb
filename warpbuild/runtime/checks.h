/* What is checked before a launch. Each failure names the argument or the limit. */
#pragma once

#include "backend.h"

int64_t wb_read_integer(const void *args, int offset, wb_dtype dtype);

/* Appends ", with rows = 8, cols = 100" to the error. */
void wb_append_arguments(const wb_kernel *kernel, const void *args);
wb_status wb_check_rules(const wb_kernel *kernel, const void *args, const wb_call *call);

/* Sets call->choices. */
wb_status wb_check_choices(const wb_kernel *kernel, const void *args, wb_call *call);
/* Sets call->bytes, for either the scratch tensors or the others. */
wb_status wb_check_sizes(const wb_kernel *kernel, bool scratch, wb_call *call);
wb_status wb_check_pointers(const wb_kernel *kernel, const void *args, const wb_call *call);
wb_status wb_check_geometry(const wb_call *call, const char *step, const wb_geometry *geometry,
                            const wb_function *function);
