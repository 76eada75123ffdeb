/* Looks up attributes and methods by a constant name. */
#pragma once

#include "python_abi.h"

/* An interned string, made once: attribute lookups are quickest by those. */
#define WB_NAME(text)                                        \
  ({                                                         \
    static PyObject *name;                                   \
    name ? name : (name = PyUnicode_InternFromString(text)); \
  })
#define WB_CALL_METHOD(object, text, ...) \
  PyObject_CallMethodObjArgs(object, WB_NAME(text), __VA_ARGS__, NULL)
