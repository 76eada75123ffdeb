/* Turns a signal that a kernel causes into a fault of its launch. */
#pragma once

#include <signal.h>

#pragma GCC visibility push(hidden)

typedef struct {
  stack_t caller_stack;
  char stack[64 << 10]; /* for the handler, since the lane may have used up its own */
} wb_sim_crash_guard;

void wb_sim_crash_guard_start(wb_sim_crash_guard *guard);
void wb_sim_crash_guard_stop(const wb_sim_crash_guard *guard);

#pragma GCC visibility pop
