/* Runs one block. A lane runs until it waits, and then switches straight to the next lane.
 *
 * Lanes take turns (see order.h). A warp keeps the processor for several passes, so that its
 * stacks stay in cache, but not forever, so that a lane may spin on another warp's progress.
 */
#pragma once

#include "machine.h"

#pragma GCC visibility push(hidden)

void wb_sim_create_lanes(wb_sim_machine *machine);
wb_sim_outcome wb_sim_run_block(wb_sim_machine *machine);
/* Lets the others run, as a lane must that waits for memory to change. */
void wb_sim_poll(wb_sim_machine *machine);
/* In a shuffled order, may switch to any other lane: between a read and a write, for instance. */
void wb_sim_preempt(wb_sim_machine *machine);

#pragma GCC visibility pop
