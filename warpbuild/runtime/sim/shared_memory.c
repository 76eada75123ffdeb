#include "shared_memory.h"

#include "machine.h"
#include "report.h"

static void *place(wb_sim_machine *machine, const wb_sim_variable *variable) {
  wb_sim_arena *arena = &machine->shared;
  const wb_sim_launch *launch = machine->launch;
  size_t end = wb_sim_arena_static_end(arena, variable);
  if (end + launch->dynamic_shared_bytes > launch->max_shared_bytes) {
    wb_sim_report(machine,
                  "the block needs at least %zu bytes of static and %zu of dynamic shared memory, "
                  "but the target has %zu in all",
                  end, launch->dynamic_shared_bytes, launch->max_shared_bytes);
    wb_sim_abandon(machine, WB_SIM_FAULTED);
  }
  if (arena->region_count == WB_SIM_MAX_SHARED_VARIABLES) {
    wb_sim_report(machine, "the kernel has %d or more __shared__ variables",
                  WB_SIM_MAX_SHARED_VARIABLES);
    wb_sim_abandon(machine, WB_SIM_FAULTED);
  }
  return wb_sim_arena_add(arena, variable);
}

void *wb_sim_shared(const wb_sim_variable *variable) {
  wb_sim_machine *machine = wb_sim_this_machine();
  const wb_sim_arena *arena = &machine->shared;
  for (size_t i = 0; i < arena->region_count; i++)
    if (arena->variables[i] == variable) return (char *)arena->regions[i].start;
  return place(machine, variable);
}
