/* Which targets' code can run on a device, and in which order: see targets/selection.py. */
#pragma once

#include "backend.h"

typedef struct {
  int rank;           /* lower is better; WB_NONE if the code cannot run there */
  const char *reason; /* why it cannot */
} wb_match;

wb_match wb_match_target(const wb_target *target, const wb_properties *device);

/* The name of the target that covers the device's whole family, or null. */
const char *wb_family_of(const wb_properties *device);

/* Fills `order` with the indices of the targets that can run, best first; returns how many. */
int wb_rank_targets(wb_vendor vendor, const wb_properties *device, int *order);
