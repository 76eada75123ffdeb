/* A kernel's Python function, from its objects to its results. */
#pragma once

#include "../tables.h"
#include "python_abi.h"

PyObject *wb_python_call(const wb_kernel *kernel, PyObject *const *objects, Py_ssize_t positional,
                         PyObject *keywords);
PyObject *wb_python_plan(PyObject *module, PyObject *const *objects, Py_ssize_t positional,
                         PyObject *keywords);
