/* One call, in three steps. The Python binding allocates outputs between the last two. */
#pragma once

#include "tables.h"

enum { WB_WORKSPACE_ALIGNMENT = 256 };

/* Checks dtypes and dimensions, and computes shapes. Needs no device. */
wb_status wb_bind(const wb_kernel *kernel, const void *args, wb_call *call);
/* Chooses the code object and the variant, and computes and checks every launch. */
wb_status wb_prepare(const wb_kernel *kernel, const void *args, const wb_queue *queue, wb_call *call);
wb_status wb_launch(const wb_kernel *kernel, const void *args, const wb_queue *queue, wb_call *call);

/* The C API. */
wb_status wb_run(const wb_kernel *kernel, const void *args, const wb_queue *queue);
wb_status wb_workspace(const wb_kernel *kernel, const void *args, const wb_queue *queue, size_t *bytes);
wb_status wb_preload(const wb_queue *queue);
