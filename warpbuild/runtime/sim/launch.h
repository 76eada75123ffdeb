/* What the simulator is asked to run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "trial.h"

typedef void (*wb_sim_entry)(void **params);

/* Memory that a checked kernel may touch. */
typedef struct {
  const char *name; /* NULL for the dispatcher's own, which holds the arguments */
  const char *start;
  size_t bytes;
  bool writable;
  wb_sim_undefined undefined; /* what it holds until it is written; 0 for data */
} wb_sim_region;

typedef struct {
  wb_sim_entry entry;
  void **params;
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t warp_size;
  size_t dynamic_shared_bytes;
  size_t max_shared_bytes; /* static and dynamic together */
  wb_sim_trial trial;
  const wb_sim_region *regions;
  size_t region_count;
} wb_sim_launch;
