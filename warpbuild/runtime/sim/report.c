#include "report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Keeps a scattered set of threads from crowding the other groups out of the message. */
enum { MAX_LISTED_RANGES = 6 };

void wb_sim_report(wb_sim_machine *machine, const char *format, ...) {
  machine->interruptible = false;
  if (machine->message_length >= machine->message_capacity) return;
  va_list args;
  va_start(args, format);
  int length = vsnprintf(machine->message + machine->message_length,
                         machine->message_capacity - machine->message_length, format, args);
  va_end(args);
  if (length > 0) machine->message_length += (size_t)length;
}

void wb_sim_report_block(wb_sim_machine *machine) {
  const unsigned *index = machine->geometry.block_index;
  wb_sim_report(machine, "block (%u, %u, %u)", index[0], index[1], index[2]);
}

void wb_sim_report_place(wb_sim_machine *machine, const wb_sim_lane *lane) {
  if (lane->place)
    wb_sim_report(machine, "%s", lane->place);
  else
    wb_sim_report(machine, "%s:%d", lane->site.file, lane->site.line);
}

void wb_sim_report_culprit(wb_sim_machine *machine, const wb_sim_lane *lane) {
  const unsigned *index = lane->thread.index;
  wb_sim_report(machine, ", in thread (%u, %u, %u) of ", index[0], index[1], index[2]);
  wb_sim_report_block(machine);
}

static bool is_live(const wb_sim_lane *lane) { return lane->warp->live >> lane->thread.lane & 1; }

static bool is_waiting(const wb_sim_lane *lane) {
  return is_live(lane) && !(lane->warp->runnable >> lane->thread.lane & 1);
}

static bool same_state(const wb_sim_lane *a, const wb_sim_lane *b) {
  if (!is_waiting(a) || !is_waiting(b))
    return is_live(a) == is_live(b) && is_waiting(a) == is_waiting(b);
  return a->operation == b->operation && a->place == b->place && a->site.line == b->site.line &&
         strcmp(a->site.file, b->site.file) == 0;
}

static const char *operation_of(const wb_sim_lane *lane) {
  static const char *const names[] = {
      [WB_SIM_SHUFFLE] = "a shuffle",          [WB_SIM_BALLOT] = "a ballot",
      [WB_SIM_SYNC_WARP] = "a warp barrier",   [WB_SIM_ACTIVE_LANES] = "__activemask",
      [WB_SIM_SYNC_BLOCK] = "a block barrier", [WB_SIM_REDUCE] = "a warp reduction",
  };
  return names[lane->operation];
}

static void report_state(wb_sim_machine *machine, const wb_sim_lane *lane) {
  if (is_waiting(lane)) {
    wb_sim_report(machine, ": waiting in %s at ", operation_of(lane));
    wb_sim_report_place(machine, lane);
  } else if (is_live(lane)) {
    wb_sim_report(machine, ": running");
    if (lane->place) wb_sim_report(machine, ", last seen at %s", lane->place);
  } else {
    wb_sim_report(machine, ": exited");
  }
}

/* One line for the threads that share the state of thread `first`, such as "threads 0-3, 8". */
static void report_group(wb_sim_machine *machine, unsigned first, bool *listed) {
  const wb_sim_lane *lanes = machine->lanes;
  unsigned ranges = 0;
  wb_sim_report(machine, "\n  threads ");
  for (unsigned i = first; i < machine->thread_count; i++) {
    unsigned start = i;
    while (i < machine->thread_count && same_state(&lanes[first], &lanes[i])) listed[i++] = true;
    if (i == start || ++ranges > MAX_LISTED_RANGES) continue;
    wb_sim_report(machine, "%s%u", ranges > 1 ? ", " : "", start);
    if (i - start > 1) wb_sim_report(machine, "-%u", i - 1);
  }
  if (ranges > MAX_LISTED_RANGES) wb_sim_report(machine, ", ...");
  report_state(machine, &lanes[first]);
}

void wb_sim_report_threads(wb_sim_machine *machine) {
  bool listed[WB_SIM_MAX_THREADS] = {false};
  for (unsigned i = 0; i < machine->thread_count; i++)
    if (!listed[i]) report_group(machine, i, listed);
}

void wb_sim_fault(wb_sim_machine *machine, const wb_sim_lane *lane, const char *why) {
  wb_sim_report_place(machine, lane);
  wb_sim_report(machine, ": %s", why);
  wb_sim_report_culprit(machine, lane);
  wb_sim_abandon(machine, WB_SIM_FAULTED);
}

void wb_sim_diverged(wb_sim_machine *machine, const wb_sim_lane *a, const wb_sim_lane *b) {
  wb_sim_report_place(machine, a);
  wb_sim_report(machine, ": threads %td and %td reach %s from different places, in ",
                a - machine->lanes, b - machine->lanes, operation_of(a));
  wb_sim_report_block(machine);
  wb_sim_report_threads(machine);
  wb_sim_abandon(machine, WB_SIM_FAULTED);
}

void wb_sim_trap(const char *why, wb_sim_site site) {
  wb_sim_machine *machine = wb_sim_this_machine();
  machine->current->site = site;
  wb_sim_fault(machine, machine->current, why);
}

int wb_sim_printf(const char *format, ...) {
  wb_sim_machine *machine = wb_sim_this_machine();
  /* A lane abandoned inside stdio would keep its lock. */
  machine->interruptible = false;
  va_list args;
  va_start(args, format);
  int length = vprintf(format, args);
  va_end(args);
  fflush(stdout);
  if (machine->out_of_time) wb_sim_abandon(machine, WB_SIM_TIMED_OUT);
  machine->interruptible = true;
  return length;
}
