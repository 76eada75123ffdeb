/* Splits a Python call with lists of tensors into one binding for each item. */
#pragma once

#include "binding.h"

typedef struct {
  Py_ssize_t count;
  PyObject *tuples[WB_MAX_ITEMS]; /* by tensor; they keep the items alive */
  wb_binding *items;
  char *args; /* of all items, end to end */
  wb_view *views;
  wb_dimension *dimensions;
} wb_lists;

/* `whole` has its arguments read. Release `lists`, which starts as zeros, even after a failure. */
bool wb_split_lists(const wb_binding *whole, wb_lists *lists);
void wb_release_lists(const wb_kernel *kernel, wb_lists *lists);

/* Adds the item's index to the pending exception, and returns false. */
WB_COLD bool wb_name_item(Py_ssize_t index);
