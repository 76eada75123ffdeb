/* Runs one block. A lane runs until it waits, and then switches straight to the next lane.
 *
 * Lanes take turns in ascending order. A warp keeps the processor for several passes, so that its
 * stacks stay in cache, but not forever, so that a lane may spin on another warp's progress.
 */
#include "machine.h"

enum { PASSES_PER_TURN = 64 };

static uint64_t bit(unsigned lane) { return (uint64_t)1 << lane; }

static wb_sim_lane *current_lane(void) { return wb_sim_this_machine()->current; }

static wb_sim_lane *first_of(const wb_sim_warp *warp, uint64_t lanes) {
  return &warp->lanes[__builtin_ctzll(lanes)];
}

static void release_pollers(wb_sim_warp *warp) {
  for (uint64_t rest = warp->polling; rest; rest &= rest - 1) {
    wb_sim_lane *lane = first_of(warp, rest);
    lane->result = 0;
    for (uint64_t others = warp->polling; others; others &= others - 1) {
      const wb_sim_lane *other = first_of(warp, others);
      if (other->site.line == lane->site.line && other->site.file == lane->site.file)
        lane->result |= bit(other->thread.lane);
    }
  }
  warp->runnable |= warp->polling;
  warp->polling = 0;
}

/* The first runnable lane from warp number `start` on, wrapping around; NULL if there is none. */
static wb_sim_lane *begin_turn(wb_sim_machine *machine, unsigned start) {
  machine->passes_left = PASSES_PER_TURN;
  for (unsigned i = 0; i < machine->warp_count; i++) {
    wb_sim_warp *warp = &machine->warps[(start + i) % machine->warp_count];
    if (warp->runnable) return first_of(warp, warp->runnable);
  }
  return NULL;
}

static wb_sim_lane *begin_pass(wb_sim_warp *warp) {
  wb_sim_machine *machine = warp->machine;
  if (warp->runnable && machine->passes_left) {
    machine->passes_left--;
    return first_of(warp, warp->runnable);
  }
  release_pollers(warp);
  if (machine->barrier_count && machine->barrier_count == machine->live_count) {
    machine->barrier_count = 0;
    for (unsigned i = 0; i < machine->warp_count; i++)
      machine->warps[i].runnable = machine->warps[i].live;
    return begin_turn(machine, 0);
  }
  return begin_turn(machine, (unsigned)(warp - machine->warps) + 1);
}

static void return_to_caller(wb_sim_machine *machine, void **fiber, wb_sim_outcome outcome) {
  machine->interruptible = false;
  machine->outcome = outcome;
  wb_sim_fiber_switch(fiber, machine->caller);
}

void wb_sim_abandon(wb_sim_machine *machine, wb_sim_outcome outcome) {
  void *discarded;
  return_to_caller(machine, &discarded, outcome);
  __builtin_unreachable();
}

static inline void suspend(wb_sim_lane *lane) {
  wb_sim_warp *warp = lane->warp;
  wb_sim_machine *machine = warp->machine;
  uint64_t later = warp->runnable & (~(uint64_t)1 << lane->thread.lane);
  /* The first case only lets the processor guess the next lane instead of waiting for it. */
  wb_sim_lane *next = later >> lane->thread.lane & 2 ? lane + 1
                      : later                        ? first_of(warp, later)
                                                     : begin_pass(warp);
  if (!next) {
    return_to_caller(machine, &lane->fiber,
                     machine->live_count ? WB_SIM_DEADLOCKED : WB_SIM_FINISHED);
  } else if (next != lane) {
    machine->current = next;
    wb_sim_fiber_switch(&lane->fiber, next->fiber);
  }
}

static void wait_in(wb_sim_lane *lane, wb_sim_operation operation, wb_sim_site site) {
  lane->operation = operation;
  lane->site = site;
  lane->warp->runnable &= ~bit(lane->thread.lane);
}

static bool all_arrived(const wb_sim_lane *lane) {
  return !(lane->mask & lane->warp->live & ~lane->warp->meeting);
}

static bool same_operation(const wb_sim_lane *a, const wb_sim_lane *b) {
  return a->operation == b->operation && !((a->mask ^ b->mask) & a->warp->live) &&
         (a->operation != WB_SIM_REDUCE || a->combine == b->combine);
}

static void deliver_shuffle(const wb_sim_warp *warp, uint64_t partners) {
  for (uint64_t rest = partners; rest; rest &= rest - 1) {
    wb_sim_lane *lane = first_of(warp, rest);
    bool has_source = partners & bit(lane->source);
    lane->result = has_source ? warp->lanes[lane->source].operand : WB_SIM_POISON * 0x01010101u;
  }
}

static void deliver_ballot(const wb_sim_warp *warp, uint64_t partners) {
  uint64_t votes = 0;
  for (uint64_t rest = partners; rest; rest &= rest - 1)
    if (first_of(warp, rest)->operand) votes |= rest & -rest;
  for (uint64_t rest = partners; rest; rest &= rest - 1) first_of(warp, rest)->result = votes;
}

/* Completes the operation that `lane` waits in, unless a partner waits in a different one. */
static void complete(const wb_sim_lane *lane) {
  wb_sim_warp *warp = lane->warp;
  uint64_t partners = lane->mask & warp->live;
  for (uint64_t rest = partners; rest; rest &= rest - 1)
    if (!same_operation(lane, first_of(warp, rest))) return;
  if (lane->operation == WB_SIM_SHUFFLE) deliver_shuffle(warp, partners);
  if (lane->operation == WB_SIM_BALLOT) deliver_ballot(warp, partners);
  if (lane->operation == WB_SIM_REDUCE) lane->combine(warp->records, partners);
  warp->meeting &= ~partners;
  warp->runnable |= partners;
}

static inline uint64_t meet(wb_sim_lane *lane, wb_sim_operation operation, uint64_t mask,
                            uint32_t operand, wb_sim_site site) {
  if (!(mask & bit(lane->thread.lane)))
    wb_sim_trap("the mask of a warp operation leaves out the calling lane", site);
  wait_in(lane, operation, site);
  lane->mask = mask;
  lane->operand = operand;
  lane->warp->meeting |= bit(lane->thread.lane);
  if (all_arrived(lane)) complete(lane);
  suspend(lane);
  return lane->result;
}

static void retire(wb_sim_lane *lane) {
  wb_sim_warp *warp = lane->warp;
  warp->live &= ~bit(lane->thread.lane);
  warp->runnable &= ~bit(lane->thread.lane);
  warp->machine->live_count--;
  /* Others may have been waiting for this lane alone. */
  for (uint64_t rest = warp->meeting; rest; rest &= (rest - 1) & warp->meeting)
    if (all_arrived(first_of(warp, rest))) complete(first_of(warp, rest));
  suspend(lane);
}

/* One fiber serves the same thread of every block. */
static void lane_main(void) {
  wb_sim_machine *machine = wb_sim_this_machine();
  wb_sim_lane *lane = machine->current;
  for (;;) {
    machine->interruptible = true;
    machine->launch->entry(machine->launch->params);
    retire(lane);
  }
}

void wb_sim_create_lanes(wb_sim_machine *machine) {
  const uint32_t *block = machine->launch->block;
  const uint32_t warp_size = machine->launch->warp_size;
  machine->warp_count = (machine->thread_count + warp_size - 1) / warp_size;
  for (unsigned i = 0; i < machine->warp_count; i++)
    machine->warps[i] = (wb_sim_warp){.machine = machine, .lanes = &machine->lanes[i * warp_size]};
  for (unsigned i = 0; i < machine->thread_count; i++) {
    wb_sim_warp *warp = &machine->warps[i / warp_size];
    warp->present |= bit(i % warp_size);
    machine->lanes[i] = (wb_sim_lane){
        .thread = {.index = {i % block[0], i / block[0] % block[1], i / block[0] / block[1]},
                   .lane = i % warp_size,
                   .geometry = &machine->geometry},
        .warp = warp,
        .site = {.file = ""}, /* the time limit may strike while the first one is being set */
        .fiber = wb_sim_fiber_create(&machine->stacks, i, lane_main),
    };
  }
}

wb_sim_outcome wb_sim_run_block(wb_sim_machine *machine) {
  for (unsigned i = 0; i < machine->warp_count; i++)
    machine->warps[i].live = machine->warps[i].runnable = machine->warps[i].present;
  machine->live_count = machine->thread_count;
  machine->barrier_count = 0;
  machine->current = begin_turn(machine, 0);
  if (machine->out_of_time) return WB_SIM_TIMED_OUT;
  wb_sim_fiber_switch(&machine->caller, machine->current->fiber);
  return machine->outcome;
}

const wb_sim_thread *wb_sim_self(void) { return &current_lane()->thread; }

unsigned wb_sim_shuffle(unsigned long long mask, unsigned word, unsigned source, wb_sim_site site) {
  wb_sim_lane *lane = current_lane();
  lane->source = source;
  return (unsigned)meet(lane, WB_SIM_SHUFFLE, mask, word, site);
}

unsigned long long wb_sim_ballot(unsigned long long mask, int vote, wb_sim_site site) {
  return meet(current_lane(), WB_SIM_BALLOT, mask, vote != 0, site);
}

void wb_sim_reduce(unsigned long long mask, void *record, wb_sim_combine combine,
                   wb_sim_site site) {
  wb_sim_lane *lane = current_lane();
  lane->warp->records[lane->thread.lane] = record;
  lane->combine = combine;
  meet(lane, WB_SIM_REDUCE, mask, 0, site);
}

void wb_sim_sync_warp(unsigned long long mask, wb_sim_site site) {
  meet(current_lane(), WB_SIM_SYNC_WARP, mask, 0, site);
}

unsigned long long wb_sim_active_lanes(wb_sim_site site) {
  wb_sim_lane *lane = current_lane();
  wait_in(lane, WB_SIM_ACTIVE_LANES, site);
  lane->warp->polling |= bit(lane->thread.lane);
  suspend(lane);
  return lane->result;
}

void wb_sim_sync_block(wb_sim_site site) {
  wb_sim_lane *lane = current_lane();
  wait_in(lane, WB_SIM_SYNC_BLOCK, site);
  lane->warp->machine->barrier_count++;
  suspend(lane);
}

void wb_sim_yield(void) {
  wb_sim_lane *lane = current_lane();
  lane->warp->machine->passes_left = 0;
  suspend(lane);
}
