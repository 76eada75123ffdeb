/* The time limit. A loop may never call the simulator, so only a signal can end it. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

typedef struct {
  int timer;
  sigset_t caller_signal_mask;
} wb_sim_watchdog;

/* Abandons this thread's launch after `seconds` of its processor time. Sets errno on failure. */
bool wb_sim_watchdog_start(wb_sim_watchdog *watchdog, double seconds);
void wb_sim_watchdog_stop(const wb_sim_watchdog *watchdog);

#pragma GCC visibility pop
