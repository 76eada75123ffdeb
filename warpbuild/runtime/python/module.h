/* The extension module. Importing it touches no driver. */
#pragma once

#include "python_abi.h"

extern PyMethodDef wb_python_methods[]; /* generated */

#define WB_METHOD(function) ((PyCFunction)(void (*)(void))(function))
