#include "scheduler.h"

#include "report.h"

enum { PASSES_PER_TURN = 64, YIELDS_PER_SWITCH = 16 };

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
      if (other->place == lane->place && other->site.line == lane->site.line &&
          other->site.file == lane->site.file)
        lane->result |= bit(other->thread.lane);
    }
  }
  warp->runnable |= warp->polling;
  warp->polling = 0;
}

static wb_sim_lane *runnable_from(const wb_sim_warp *warp, unsigned turn) {
  int lane = wb_sim_lane_from(&warp->machine->order, warp->runnable, turn);
  return lane < 0 ? NULL : &warp->lanes[lane];
}

/* The first runnable lane of the next warp that has one; NULL if there is none. */
static wb_sim_lane *begin_turn(wb_sim_machine *machine) {
  machine->passes_left = PASSES_PER_TURN;
  for (unsigned i = 0; i < machine->warp_count; i++) {
    wb_sim_warp *warp = &machine->warps[wb_sim_tour_step(&machine->warp_tour)];
    if (warp->runnable) return runnable_from(warp, 0);
  }
  return NULL;
}

/* At the start of a block, and after each of its barriers. */
static wb_sim_lane *release_block(wb_sim_machine *machine) {
  machine->barrier_count = 0;
  for (unsigned i = 0; i < machine->warp_count; i++)
    machine->warps[i].runnable = machine->warps[i].live;
  machine->warp_tour = wb_sim_plan_tour(&machine->order, machine->warp_count);
  wb_sim_reorder_lanes(&machine->order);
  return begin_turn(machine);
}

static void check_barrier_is_one(wb_sim_machine *machine) {
  const wb_sim_lane *first = NULL;
  for (unsigned i = 0; i < machine->thread_count; i++) {
    const wb_sim_lane *lane = &machine->lanes[i];
    if (!(lane->warp->live & bit(lane->thread.lane))) continue;
    if (!first) first = lane;
    if (!first->place) return; /* the kernel is not checked */
    if (lane->place != first->place) wb_sim_diverged(machine, first, lane);
  }
}

static wb_sim_lane *begin_pass(wb_sim_warp *warp) {
  wb_sim_machine *machine = warp->machine;
  if (warp->runnable && machine->passes_left) {
    machine->passes_left--;
    return runnable_from(warp, 0);
  }
  release_pollers(warp);
  if (!machine->barrier_count || machine->barrier_count != machine->live_count)
    return begin_turn(machine);
  check_barrier_is_one(machine);
  return release_block(machine);
}

static inline wb_sim_lane *later_in_pass(wb_sim_lane *lane) {
  const wb_sim_warp *warp = lane->warp;
  unsigned key = warp->machine->order.lane_key;
  if (key) return runnable_from(warp, (lane->thread.lane ^ key) + 1);
  uint64_t later = warp->runnable & (~(uint64_t)1 << lane->thread.lane);
  /* The first case only lets the processor guess the next lane instead of waiting for it. */
  return later >> lane->thread.lane & 2 ? lane + 1 : later ? first_of(warp, later) : NULL;
}

static inline void switch_lanes(wb_sim_lane *from, wb_sim_lane *to) {
  if (to == from) return;
  from->warp->machine->current = to;
  wb_sim_fiber_switch(&from->fiber, to->fiber);
}

static inline void suspend(wb_sim_lane *lane) {
  wb_sim_machine *machine = lane->warp->machine;
  wb_sim_lane *next = later_in_pass(lane);
  machine->work++;
  if (next || (next = begin_pass(lane->warp)))
    switch_lanes(lane, next);
  else
    wb_sim_return_to_caller(machine, &lane->fiber,
                            machine->live_count ? WB_SIM_DEADLOCKED : WB_SIM_FINISHED);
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

static uint32_t read_absent_lane(const wb_sim_lane *reader) {
  wb_sim_machine *machine = reader->warp->machine;
  if (machine->launch->trial.trapped & WB_SIM_ABSENT_LANE)
    wb_sim_fault(machine, reader,
                 "a warp operation reads a lane that has exited, is outside its mask, or that the "
                 "block is too small to have");
  return machine->geometry.absent_lane_byte * 0x01010101u;
}

static void deliver_shuffle(const wb_sim_warp *warp, uint64_t partners) {
  for (uint64_t rest = partners; rest; rest &= rest - 1) {
    wb_sim_lane *lane = first_of(warp, rest);
    bool has_source = partners & bit(lane->source);
    lane->result = has_source ? warp->lanes[lane->source].operand : read_absent_lane(lane);
  }
}

static void deliver_reduction(const wb_sim_lane *lane, uint64_t partners) {
  if (partners != lane->mask) read_absent_lane(lane);
  lane->combine(lane->warp->records, partners);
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
  for (uint64_t rest = lane->place ? partners : 0; rest; rest &= rest - 1)
    if (first_of(warp, rest)->place != first_of(warp, partners)->place)
      wb_sim_diverged(warp->machine, first_of(warp, partners), first_of(warp, rest));
  if (lane->operation == WB_SIM_SHUFFLE) deliver_shuffle(warp, partners);
  if (lane->operation == WB_SIM_BALLOT) deliver_ballot(warp, partners);
  if (lane->operation == WB_SIM_REDUCE) deliver_reduction(lane, partners);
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
    machine->warps[i].live = machine->warps[i].present;
  machine->live_count = machine->thread_count;
  machine->current = release_block(machine);
  if (machine->out_of_time) return WB_SIM_TIMED_OUT;
  machine->in_kernel = true;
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

/* False while it combines a reduction for its partners, which nothing may interrupt. */
static bool is_runnable(const wb_sim_lane *lane) {
  return lane->warp->runnable & bit(lane->thread.lane);
}

void wb_sim_yield(void) {
  wb_sim_machine *machine = wb_sim_this_machine();
  /* Out of order, a lane runs on past most atomics, which shows a missing barrier after them. */
  const bool is_lazy = machine->order.kind != WB_SIM_FORWARD;
  if (is_lazy && ++machine->current->yields % YIELDS_PER_SWITCH) return;
  machine->passes_left = 0;
  wb_sim_poll(machine);
}

void wb_sim_poll(wb_sim_machine *machine) {
  if (is_runnable(machine->current)) suspend(machine->current);
}

void wb_sim_preempt(wb_sim_machine *machine) {
  if (machine->order.kind <= WB_SIM_REVERSE || !is_runnable(machine->current)) return;
  uint32_t choice = wb_sim_random(&machine->order);
  wb_sim_lane *other = &machine->lanes[choice % machine->thread_count];
  if (!is_runnable(other)) other = runnable_from(other->warp, 0);
  if (other) switch_lanes(machine->current, other);
}
