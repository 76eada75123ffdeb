/* The simulator's state. Each calling thread has one machine, which it reuses for every launch. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <wb/sim_abi.h>

#include "crashes.h"
#include "fiber.h"
#include "order.h"
#include "shared_memory.h"
#include "sim.h"

#pragma GCC visibility push(hidden)

enum {
  WB_SIM_MAX_THREADS = 1024,
  WB_SIM_MAX_WARPS = WB_SIM_MAX_THREADS / 32,
};

typedef enum {
  WB_SIM_SHUFFLE,
  WB_SIM_BALLOT,
  WB_SIM_REDUCE,
  WB_SIM_SYNC_WARP,
  WB_SIM_ACTIVE_LANES,
  WB_SIM_SYNC_BLOCK,
} wb_sim_operation;

typedef enum {
  WB_SIM_FINISHED,
  WB_SIM_DEADLOCKED,
  WB_SIM_TIMED_OUT,
  WB_SIM_FAULTED, /* and already reported */
} wb_sim_outcome;

typedef struct wb_sim_machine wb_sim_machine;
typedef struct wb_sim_warp wb_sim_warp;

typedef struct {
  wb_sim_thread thread;
  wb_sim_warp *warp;
  void *fiber;
  const char *place; /* in a checked kernel, of its latest access or operation; else NULL */
  /* What the lane waits in, while it is live and not runnable. */
  wb_sim_operation operation;
  wb_sim_site site;
  uint64_t mask;
  uint32_t operand;
  uint32_t source;
  wb_sim_combine combine;
  uint64_t result;
} wb_sim_lane;

struct wb_sim_warp {
  wb_sim_machine *machine;
  wb_sim_lane *lanes;
  /* Sets of lanes. */
  uint64_t present;
  uint64_t live;
  uint64_t runnable;
  uint64_t meeting; /* in an operation with a mask */
  uint64_t polling; /* in __activemask */
  void *records[64];
};

struct wb_sim_machine {
  const wb_sim_launch *launch;
  wb_sim_geometry geometry;
  unsigned thread_count;
  unsigned warp_count;

  wb_sim_lane *current;
  unsigned live_count;
  unsigned barrier_count;
  unsigned passes_left; /* over the current warp, before the next one gets a turn */
  void *caller;         /* the fiber of wb_sim_run */
  wb_sim_outcome outcome;
  wb_sim_order order;
  wb_sim_tour warp_tour;

  /* Shared with signal handlers. */
  volatile sig_atomic_t in_kernel;
  volatile sig_atomic_t interruptible;
  volatile sig_atomic_t out_of_time;

  char *message;
  size_t message_capacity;
  size_t message_length;

  wb_sim_stacks stacks;
  wb_sim_warp warps[WB_SIM_MAX_WARPS];
  wb_sim_lane lanes[WB_SIM_MAX_THREADS];
  wb_sim_shared_memory shared;
  wb_sim_crash_guard crash_guard;
};

extern pthread_key_t wb_sim_machine_key;

/* Not _Thread_local, which would make the library depend on the dynamic loader by name. */
static inline wb_sim_machine *wb_sim_this_machine(void) {
  return pthread_getspecific(wb_sim_machine_key);
}

/* scheduler.c */
void wb_sim_create_lanes(wb_sim_machine *machine);
wb_sim_outcome wb_sim_run_block(wb_sim_machine *machine);
/* Leaves a lane for good, and makes wb_sim_run_block return. */
_Noreturn void wb_sim_abandon(wb_sim_machine *machine, wb_sim_outcome outcome);
/* Lets the others run, as a lane must that waits for memory to change. */
void wb_sim_poll(wb_sim_machine *machine);
/* In a shuffled order, may switch to any other lane: between a read and a write, for instance. */
void wb_sim_preempt(wb_sim_machine *machine);

/* report.c: each appends to the launch's message. */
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
