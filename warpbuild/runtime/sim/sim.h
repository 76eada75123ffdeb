/* The simulator, as the dispatcher sees it: one launch of a kernel compiled for the host. */
#pragma once

#include "launch.h"

/* Runs every block on the calling thread. On a fault, returns false and describes it. */
bool wb_sim_run(const wb_sim_launch *launch, char *message, size_t capacity);
