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

/* Both vendors use these numbers. */
bool wb_is_refusal(int error) {
  enum { OUT_OF_MEMORY = 2, DEINITIALIZED = 4, INVALID_CONTEXT = 201 };
  const bool earlier_kernel_faulted = error >= 700 && error < 800;
  const bool capturing = error >= 900 && error < 999;
  return !(error >= OUT_OF_MEMORY && error <= DEINITIALIZED) && error != INVALID_CONTEXT &&
         !earlier_kernel_faulted && !capturing;
}
