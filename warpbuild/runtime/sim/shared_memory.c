#define _GNU_SOURCE
#include "shared_memory.h"

#include <string.h>
#include <sys/mman.h>

#include "machine.h"

/* Around each variable, so that an index out of range finds no other. Odd, to spread cache sets. */
enum { GAP_BYTES = (32 << 10) + 320, MAX_ALIGNMENT = 4096 };

wb_sim_variable wb_sim_dynamic_shared;

static size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

void wb_sim_shared_free(wb_sim_shared_memory *memory) {
  if (memory->arena) munmap(memory->arena, memory->arena_bytes);
  memory->arena = NULL;
  memory->arena_bytes = 0;
}

static wb_sim_region *add_region(wb_sim_shared_memory *memory, const wb_sim_variable *variable,
                                 const char *name, size_t bytes, size_t alignment) {
  size_t offset = round_up(memory->used_bytes + GAP_BYTES, alignment);
  memory->used_bytes = offset + bytes;
  memory->variables[memory->region_count] = variable;
  wb_sim_region *region = &memory->regions[memory->region_count++];
  *region = (wb_sim_region){name, memory->arena + offset, bytes, true, WB_SIM_FRESH_SHARED};
  return region;
}

static void *poison(const wb_sim_shared_memory *memory, const wb_sim_region *region) {
  return memset((char *)region->start, memory->poison, region->bytes);
}

bool wb_sim_shared_begin_launch(wb_sim_shared_memory *memory, const wb_sim_launch *launch) {
  size_t bytes =
      launch->max_shared_bytes + (WB_SIM_MAX_SHARED_VARIABLES + 1) * (GAP_BYTES + MAX_ALIGNMENT);
  if (bytes > memory->arena_bytes) {
    wb_sim_shared_free(memory);
    void *arena = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arena == MAP_FAILED) return false;
    memory->arena = arena;
    memory->arena_bytes = bytes;
  }
  memory->used_bytes = memory->static_bytes = memory->region_count = 0;
  memory->poison = wb_sim_poison(&launch->trial, WB_SIM_FRESH_SHARED);
  add_region(memory, &wb_sim_dynamic_shared, "dynamic shared memory", launch->dynamic_shared_bytes,
             MAX_ALIGNMENT);
  return true;
}

void wb_sim_shared_begin_block(wb_sim_shared_memory *memory) {
  for (size_t i = 0; i < memory->region_count; i++) poison(memory, &memory->regions[i]);
}

static void *place(wb_sim_machine *machine, const wb_sim_variable *variable) {
  wb_sim_shared_memory *memory = &machine->shared;
  const wb_sim_launch *launch = machine->launch;
  size_t end = round_up(memory->static_bytes, variable->alignment) + variable->size;
  if (end + launch->dynamic_shared_bytes > launch->max_shared_bytes) {
    wb_sim_report(machine,
                  "the block needs at least %zu bytes of static and %zu of dynamic shared memory, "
                  "but the target has %zu in all",
                  end, launch->dynamic_shared_bytes, launch->max_shared_bytes);
    wb_sim_abandon(machine, WB_SIM_FAULTED);
  }
  if (memory->region_count == WB_SIM_MAX_SHARED_VARIABLES) {
    wb_sim_report(machine, "the kernel has %d or more __shared__ variables",
                  WB_SIM_MAX_SHARED_VARIABLES);
    wb_sim_abandon(machine, WB_SIM_FAULTED);
  }
  memory->static_bytes = end;
  return poison(memory, add_region(memory, variable, "a __shared__ variable", variable->size,
                                   variable->alignment));
}

void *wb_sim_shared(const wb_sim_variable *variable) {
  wb_sim_machine *machine = wb_sim_this_machine();
  const wb_sim_shared_memory *memory = &machine->shared;
  for (size_t i = 0; i < memory->region_count; i++)
    if (memory->variables[i] == variable) return (char *)memory->regions[i].start;
  return place(machine, variable);
}
