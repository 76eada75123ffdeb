#include "driver.h"

#include <dlfcn.h>
#include <string.h>

#include "error.h"

wb_status wb_bind_symbols(void *library, const char *library_name, const wb_symbol *symbols) {
  for (; symbols->name; symbols++) {
    void *address = dlsym(library, symbols->name);
    if (!address && !symbols->optional)
      return wb_fail(WB_DRIVER_ERROR, "%s has no %s. Install a newer driver.", library_name,
                     symbols->name);
    memcpy(symbols->slot, &address, sizeof address);
  }
  return WB_OK;
}

/* The drivers number their errors in groups of a hundred. */
bool wb_is_refusal(int error) {
  const bool earlier_kernel_faulted = error >= WB_FIRST_FAULT && error < WB_FIRST_FAULT + 100;
  const bool capturing = error >= WB_CAPTURING && error < WB_UNKNOWN_ERROR;
  return !(error >= WB_OUT_OF_MEMORY && error <= WB_DEINITIALIZED) && error != WB_INVALID_CONTEXT &&
         !earlier_kernel_faulted && !capturing;
}
