/* The one interface to the outside world: CUDA, HIP and the simulator each implement it. */
#pragma once

#include <stdatomic.h>

#include "tables.h"

/* Somewhere that code can be loaded: a CUDA context, a HIP device, or a simulator. */
typedef struct {
  int ordinal; /* WB_NONE until the backend's `describe` has run */
  void *context;
  uint64_t identity; /* never reused, unlike a context's address */
  bool is_current;   /* known to be, on the thread that located it */
} wb_place;

typedef struct {
  char name[256];
  char architecture[256]; /* sm_90, or gfx90a:sramecc+:xnack- */
  int capability;
  int warp_size, multiprocessors;
  int64_t max_shared_bytes;
} wb_properties;

typedef struct wb_function {
  _Atomic(void *) handle; /* stored last, once the rest is valid */
  int64_t static_shared_bytes;
  const wb_target *target;
  int parameter_count;
  atomic_bool opted_in;
} wb_function;

/* A wb_part, once a driver has it. */
typedef struct {
  void *handle;
  void *image; /* what the driver still points into, if anything */
} wb_loaded;

typedef struct wb_module {
  const wb_kernel *kernel;
  const wb_target *target;
  const wb_code *code;
  wb_loaded *parts; /* each is loaded when it is first needed; guarded by the lock */
  struct wb_module *next;
  wb_function functions[];
} wb_module;

typedef struct wb_device {
  const struct wb_backend *backend;
  wb_place place;
  wb_properties properties;
  wb_module *modules; /* all that are loaded; guarded by the lock */
  struct wb_device *next;
  _Atomic(wb_module *) chosen[]; /* by kernel */
} wb_device;

/* Clears a call's tensors and launches its steps. */
typedef wb_status (*wb_enqueue)(const wb_kernel *kernel, const void *args, void *stream,
                                wb_call *call);

typedef struct wb_backend {
  wb_vendor vendor;
  const char *vendor_name;
  const char *driver; /* its file and version, once it is open */
  int64_t max_block_depth;
  bool counts_threads_in_32_bits; /* grid x block must stay below 2^32 on each axis */

  /* Runs under the lock, until it first succeeds. */
  wb_status (*open)(void);
  wb_status (*count)(int *count);
  wb_status (*locate)(const wb_queue *queue, wb_place *place);
  wb_status (*describe)(wb_place *place, wb_properties *properties);

  /* Makes a device current. `leave` gets `previous`, unless that is WB_NONE. */
  wb_status (*enter)(const wb_device *device, int *previous);
  void (*leave)(int previous);

  /* These need the device to be current. WB_NO_CODE from `load` means: try another object.
   * A simulator has neither of the first two, since its code is linked into the library. */
  wb_status (*load)(const wb_part *part, wb_loaded *loaded);
  wb_status (*find_function)(const wb_loaded *loaded, const char *symbol, void **handle,
                             int64_t *static_shared_bytes);
  wb_status (*zero)(void *pointer, size_t bytes, void *stream);
  /* `params` has room for one more than the function's own. */
  wb_status (*launch)(const wb_device *device, wb_function *function, const wb_geometry *geometry,
                      bool follows_a_step, void **params, void *stream);
  wb_status (*wait)(void *stream); /* a simulator has none: its launches return when done */
  /* Optional, for a backend that must see the whole call: it runs `enqueue` on a stream of its own.
   */
  wb_status (*supervise)(const wb_kernel *kernel, const void *args, wb_call *call,
                         wb_enqueue enqueue);
  uint64_t (*work)(void); /* only a simulator counts it */
} wb_backend;
