#include "shared_memory.h"

#include <stdlib.h>
#include <string.h>

#include "machine.h"

enum { ARENA_ALIGNMENT = 4096 };

wb_sim_variable wb_sim_dynamic_shared;

static size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

void wb_sim_shared_free(wb_sim_shared_memory *memory) {
  free(memory->arena);
  memory->arena = NULL;
  memory->half_bytes = 0;
}

bool wb_sim_shared_begin_launch(wb_sim_shared_memory *memory, size_t dynamic_bytes, size_t limit) {
  size_t half_bytes = round_up(limit + 1, ARENA_ALIGNMENT);
  if (half_bytes > memory->half_bytes) {
    wb_sim_shared_free(memory);
    memory->arena = aligned_alloc(ARENA_ALIGNMENT, 2 * half_bytes);
    if (!memory->arena) return false;
    memory->half_bytes = half_bytes;
  }
  memory->static_bytes = 0;
  memory->dynamic_bytes = dynamic_bytes;
  memory->variable_count = 0;
  return true;
}

void wb_sim_shared_begin_block(wb_sim_shared_memory *memory) {
  memset(memory->arena, WB_SIM_POISON, memory->static_bytes);
  memset(memory->arena + memory->half_bytes, WB_SIM_POISON, memory->dynamic_bytes);
}

static char *place(wb_sim_machine *machine, const wb_sim_variable *variable) {
  wb_sim_shared_memory *memory = &machine->shared;
  size_t offset = round_up(memory->static_bytes, variable->alignment);
  size_t end = offset + variable->size;
  if (end + memory->dynamic_bytes > machine->launch->max_shared_bytes) {
    wb_sim_report(machine,
                  "the block needs at least %zu bytes of static and %zu of dynamic shared memory, "
                  "but the target has %zu in all",
                  end, memory->dynamic_bytes, machine->launch->max_shared_bytes);
    wb_sim_abandon(machine, WB_SIM_FAULTED);
  }
  if (memory->variable_count == WB_SIM_MAX_SHARED_VARIABLES) {
    wb_sim_report(machine, "the kernel has more than %d __shared__ variables",
                  WB_SIM_MAX_SHARED_VARIABLES);
    wb_sim_abandon(machine, WB_SIM_FAULTED);
  }
  memory->static_bytes = end;
  memory->variables[memory->variable_count].variable = variable;
  memory->variables[memory->variable_count++].address = memory->arena + offset;
  return memset(memory->arena + offset, WB_SIM_POISON, variable->size);
}

void *wb_sim_shared(const wb_sim_variable *variable) {
  wb_sim_machine *machine = wb_sim_this_machine();
  wb_sim_shared_memory *memory = &machine->shared;
  if (variable == &wb_sim_dynamic_shared) return memory->arena + memory->half_bytes;
  for (size_t i = 0; i < memory->variable_count; i++)
    if (memory->variables[i].variable == variable) return memory->variables[i].address;
  return place(machine, variable);
}
