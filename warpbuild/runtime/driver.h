/* What the CUDA and HIP backends share. */
#pragma once

#include "tables.h"

typedef struct {
  const char *name;
  void *slot; /* the address of a function pointer */
  bool optional;
} wb_symbol;

/* `symbols` ends with a null name. */
wb_status wb_bind_symbols(void *library, const char *library_name, const wb_symbol *symbols);

/* Whether a failed load is about this code object, rather than the device or the moment. */
bool wb_is_refusal(int error);
