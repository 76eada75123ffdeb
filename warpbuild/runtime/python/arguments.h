/* Matches a call's objects with the kernel's arguments, and converts the scalars. */
#pragma once

#include "binding.h"

bool wb_read_arguments(wb_binding *binding, PyObject *const *objects, Py_ssize_t positional,
                       PyObject *keywords);
