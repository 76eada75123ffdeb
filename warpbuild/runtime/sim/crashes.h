/* Turns a signal that a kernel causes into a fault of its launch. */
#pragma once

#include <signal.h>

#include "machine.h"

#pragma GCC visibility push(hidden)

typedef struct {
  stack_t caller_stack;
} wb_sim_crash_guard;

void wb_sim_crash_guard_start(wb_sim_crash_guard *guard, wb_sim_machine *machine);
void wb_sim_crash_guard_stop(const wb_sim_crash_guard *guard);

#pragma GCC visibility pop
