#define _GNU_SOURCE
#include "arena.h"

#include <string.h>
#include <sys/mman.h>

/* Around each variable, so that an index out of range finds no other. Odd, to spread cache sets. */
enum { GAP_BYTES = (32 << 10) + 320, MAX_ALIGNMENT = 4096 };

wb_sim_variable wb_sim_dynamic_shared;

static size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

void wb_sim_arena_free(wb_sim_arena *arena) {
  if (arena->mapping) munmap(arena->mapping, arena->mapped_bytes);
  arena->mapping = NULL;
  arena->mapped_bytes = 0;
}

static wb_sim_region *add_region(wb_sim_arena *arena, const wb_sim_variable *variable,
                                 const char *name, size_t bytes, size_t alignment) {
  size_t offset = round_up(arena->used_bytes + GAP_BYTES, alignment);
  arena->used_bytes = offset + bytes;
  arena->variables[arena->region_count] = variable;
  wb_sim_region *region = &arena->regions[arena->region_count++];
  *region = (wb_sim_region){name, arena->mapping + offset, bytes, true, WB_SIM_FRESH_SHARED};
  return region;
}

static void *poison(const wb_sim_arena *arena, const wb_sim_region *region) {
  return memset((char *)region->start, arena->poison, region->bytes);
}

bool wb_sim_arena_begin_launch(wb_sim_arena *arena, const wb_sim_launch *launch) {
  size_t bytes =
      launch->max_shared_bytes + (WB_SIM_MAX_SHARED_VARIABLES + 1) * (GAP_BYTES + MAX_ALIGNMENT);
  if (bytes > arena->mapped_bytes) {
    wb_sim_arena_free(arena);
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) return false;
    arena->mapping = mapping;
    arena->mapped_bytes = bytes;
  }
  arena->used_bytes = arena->static_bytes = arena->region_count = 0;
  arena->poison = wb_sim_poison(&launch->trial, WB_SIM_FRESH_SHARED);
  add_region(arena, &wb_sim_dynamic_shared, "dynamic shared memory", launch->dynamic_shared_bytes,
             MAX_ALIGNMENT);
  return true;
}

void wb_sim_arena_begin_block(wb_sim_arena *arena) {
  for (size_t i = 0; i < arena->region_count; i++) poison(arena, &arena->regions[i]);
}

size_t wb_sim_arena_static_end(const wb_sim_arena *arena, const wb_sim_variable *variable) {
  return round_up(arena->static_bytes, variable->alignment) + variable->size;
}

void *wb_sim_arena_add(wb_sim_arena *arena, const wb_sim_variable *variable) {
  arena->static_bytes = wb_sim_arena_static_end(arena, variable);
  return poison(arena, add_region(arena, variable, "a __shared__ variable", variable->size,
                                  variable->alignment));
}
