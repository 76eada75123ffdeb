/* Text that leaves the simulator: fault messages, and a kernel's printf. */
#pragma once

#include "machine.h"

#pragma GCC visibility push(hidden)

/* Each appends to the launch's message. */
__attribute__((format(printf, 2, 3))) void wb_sim_report(wb_sim_machine *machine,
                                                         const char *format, ...);
void wb_sim_report_place(wb_sim_machine *machine, const wb_sim_lane *lane);
void wb_sim_report_culprit(wb_sim_machine *machine, const wb_sim_lane *lane);
void wb_sim_report_block(wb_sim_machine *machine);
void wb_sim_report_threads(wb_sim_machine *machine);
/* These two also end the launch. */
_Noreturn void wb_sim_fault(wb_sim_machine *machine, const wb_sim_lane *lane, const char *why);
_Noreturn void wb_sim_diverged(wb_sim_machine *machine, const wb_sim_lane *a, const wb_sim_lane *b);

#pragma GCC visibility pop
