/* A block's shared memory.
 *
 * Kernels are compiled with `__shared__` as `thread_local` and with emulated TLS, so each such
 * variable becomes a descriptor and a call that asks for its address. The build renames that call
 * to wb_sim_shared, and the descriptor of every `extern __shared__` array to wb_sim_dynamic_shared.
 */
#pragma once

#include "sim.h"

#pragma GCC visibility push(hidden)

/* The compiler's __emutls_control. */
typedef struct {
  size_t size;
  size_t alignment;
  void *unused[2];
} wb_sim_variable;

extern wb_sim_variable wb_sim_dynamic_shared;
void *wb_sim_shared(const wb_sim_variable *variable);

enum { WB_SIM_MAX_SHARED_VARIABLES = 1024 };

typedef struct {
  char *arena;
  size_t arena_bytes, used_bytes;
  size_t static_bytes; /* as a GPU would pack them */
  uint8_t poison;
  /* The dynamic array, and then each variable that a thread has reached. */
  size_t region_count;
  const wb_sim_variable *variables[WB_SIM_MAX_SHARED_VARIABLES];
  wb_sim_region regions[WB_SIM_MAX_SHARED_VARIABLES];
} wb_sim_shared_memory;

bool wb_sim_shared_begin_launch(wb_sim_shared_memory *memory, const wb_sim_launch *launch);
void wb_sim_shared_begin_block(wb_sim_shared_memory *memory);
void wb_sim_shared_free(wb_sim_shared_memory *memory);

#pragma GCC visibility pop
