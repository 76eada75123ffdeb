/* The state of one Python call. In this folder, a bool result is false with an exception set. */
#pragma once

#include "../tables.h"
#include "view.h"

/* A dimension's value, and where it came from. */
typedef struct {
  const wb_tensor *source; /* null while unbound */
  const int64_t *starred;  /* the extents that `*name` stood for, or null */
  int starred_count;
} wb_dimension;

/* One Python call, on its way to being a struct of arguments. */
typedef struct {
  const wb_kernel *kernel;
  void *args;
  wb_view *views;           /* by tensor */
  wb_dimension *dimensions; /* by value */
  const wb_view *lead;      /* the first tensor passed, which decides framework and device */
} wb_binding;

static inline bool wb_will_allocate(const wb_binding *binding, int index) {
  const wb_tensor *tensor = &binding->kernel->tensors[index];
  return tensor->role == WB_OUT && !tensor->optional && !binding->views[index].object;
}
