#include "order.h"

#include "trial.h"

wb_sim_order wb_sim_order_create(unsigned kind) {
  return (wb_sim_order){.kind = kind, .random = kind, .lane_key = kind == WB_SIM_REVERSE ? 63 : 0};
}

uint32_t wb_sim_random(wb_sim_order *order) {
  order->random = order->random * 6364136223846793005u + 1442695040888963407u; /* Knuth's */
  return (uint32_t)(order->random >> 33);
}

static uint64_t common_divisor(uint64_t a, uint64_t b) { return b ? common_divisor(b, a % b) : a; }

wb_sim_tour wb_sim_plan_tour(wb_sim_order *order, uint64_t count) {
  if (order->kind == WB_SIM_FORWARD || count < 2) return (wb_sim_tour){0, 1, count};
  if (order->kind == WB_SIM_REVERSE) return (wb_sim_tour){count - 1, count - 1, count};
  uint64_t stride = 1 + wb_sim_random(order) % (count - 1);
  while (common_divisor(count, stride) != 1) stride++;
  return (wb_sim_tour){wb_sim_random(order) % count, stride, count};
}

void wb_sim_reorder_lanes(wb_sim_order *order) {
  if (order->kind > WB_SIM_REVERSE) order->lane_key = wb_sim_random(order) % 64;
}

int wb_sim_lane_from(const wb_sim_order *order, uint64_t lanes, unsigned turn) {
  for (; lanes && turn < 64; turn++)
    if (lanes >> (turn ^ order->lane_key) & 1) return (int)(turn ^ order->lane_key);
  return -1;
}
