/* The drivers, devices, modules and functions in use. Each is made on first use, under one lock,
 * and is never freed: later calls find it with no lock, and exit runs no driver code. */
#pragma once

#include "backend.h"

/* Called around each slow path. A load may compile PTX, or wait for a callback into Python. */
extern void *(*wb_before_waiting)(void);
extern void (*wb_after_waiting)(void *token);

wb_status wb_open_backend(int vendor, const wb_backend **backend);
wb_status wb_find_device(const wb_queue *queue, wb_device **device, bool *is_current);

/* The best code object that loads, or only the one of `forced_target`. */
wb_status wb_find_module(wb_device *device, const wb_kernel *kernel, const char *forced_target,
                         wb_module **module);
wb_status wb_load_function(wb_device *device, wb_module *module, const wb_variant *variant,
                           int step);
