/* Turns the runtime's errors into Python exceptions. */
#pragma once

#include "../error.h"
#include "python_abi.h"

/* Adds NoVariantError and DeviceError to the module. */
bool wb_init_exceptions(PyObject *module);

/* Each raises the thread's last error, and returns false. */
WB_COLD bool wb_raise(PyObject *type, const wb_kernel *kernel);
WB_COLD bool wb_raise_status(wb_status status, const wb_kernel *kernel);

#define WB_REFUSE(type, kernel, ...) \
  (wb_fail(WB_INVALID_ARGUMENT, __VA_ARGS__), wb_raise(PyExc_##type, kernel))
