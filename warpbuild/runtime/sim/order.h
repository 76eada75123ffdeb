/* The order in which blocks, warps and lanes run. A correct kernel gives one result in all. */
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

typedef struct {
  unsigned kind; /* WB_SIM_FORWARD, WB_SIM_REVERSE or a seed */
  uint64_t random;
  unsigned lane_key; /* lanes take turns in ascending order of lane ^ lane_key */
} wb_sim_order;

/* Visits each of 0 to count - 1 once: from `next`, in steps of `stride`, modulo `count`. */
typedef struct {
  uint64_t next, stride, count;
} wb_sim_tour;

wb_sim_order wb_sim_order_create(unsigned kind);
uint32_t wb_sim_random(wb_sim_order *order);
wb_sim_tour wb_sim_plan_tour(wb_sim_order *order, uint64_t count);
/* Chooses the order of lanes until the next barrier. */
void wb_sim_reorder_lanes(wb_sim_order *order);

/* The first of `lanes` whose turn is number `turn` or later; -1 if there is none. */
int wb_sim_lane_from(const wb_sim_order *order, uint64_t lanes, unsigned turn);

static inline uint64_t wb_sim_tour_step(wb_sim_tour *tour) {
  uint64_t here = tour->next;
  tour->next += tour->stride;
  if (tour->next >= tour->count) tour->next -= tour->count;
  return here;
}

#pragma GCC visibility pop
