/* The simulator, as the dispatcher sees it: one launch of a kernel compiled for the host. */
#pragma once

#include "launch.h"

/* Runs every block on the calling thread. On a fault, returns false and describes it. */
bool wb_sim_run(const wb_sim_launch *launch, char *message, size_t capacity);

/* The accesses and changes of lane that this thread has simulated: a clock that repeats exactly. */
uint64_t wb_sim_work(void);
