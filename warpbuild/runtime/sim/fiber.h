/* Stacks, and switching between them. A suspended fiber is just its stack pointer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

typedef struct {
  char *mapping;
  size_t count;
} wb_sim_stacks;

/* Makes room for `count` fibers, dropping any that exist. Sets errno on failure. */
bool wb_sim_stacks_reserve(wb_sim_stacks *stacks, size_t count);
void wb_sim_stacks_free(wb_sim_stacks *stacks);
/* Whether the address is in a stack, or in the guard below one. */
bool wb_sim_stacks_hold(const wb_sim_stacks *stacks, const void *address);

/* A fiber that will call `start`, which must not return, on stack number `index`. */
void *wb_sim_fiber_create(const wb_sim_stacks *stacks, size_t index, void (*start)(void));

/* Suspends the caller into `*from` and resumes `to`. */
void wb_sim_fiber_switch(void **from, void *to);

#pragma GCC visibility pop
