/* Where a block's shared variables lie: far apart, in one mapping. See shared_memory.h. */
#pragma once

#include "launch.h"

#pragma GCC visibility push(hidden)

/* The compiler's __emutls_control. */
typedef struct {
  size_t size;
  size_t alignment;
  void *unused[2];
} wb_sim_variable;

extern wb_sim_variable wb_sim_dynamic_shared;

enum { WB_SIM_MAX_SHARED_VARIABLES = 1024 };

typedef struct {
  char *mapping;
  size_t mapped_bytes, used_bytes;
  size_t static_bytes; /* as a GPU would pack them */
  uint8_t poison;
  /* The dynamic array, and then each variable that a thread has reached. */
  size_t region_count;
  const wb_sim_variable *variables[WB_SIM_MAX_SHARED_VARIABLES];
  wb_sim_region regions[WB_SIM_MAX_SHARED_VARIABLES];
} wb_sim_arena;

bool wb_sim_arena_begin_launch(wb_sim_arena *arena, const wb_sim_launch *launch);
void wb_sim_arena_begin_block(wb_sim_arena *arena);
/* Gives the address of a new variable. The caller has checked that it fits. */
void *wb_sim_arena_add(wb_sim_arena *arena, const wb_sim_variable *variable);
void wb_sim_arena_free(wb_sim_arena *arena);

/* Where the static variables would end on a GPU, with this one added. */
size_t wb_sim_arena_static_end(const wb_sim_arena *arena, const wb_sim_variable *variable);

#pragma GCC visibility pop
