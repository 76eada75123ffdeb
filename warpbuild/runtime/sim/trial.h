/* How a call settles what a GPU leaves open. `warpbuild test` varies it, and compares results. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Where undefined values come from. testing/trials.py has the same bits. */
typedef enum {
  WB_SIM_ABSENT_LANE = 1,
  WB_SIM_FRESH_SHARED = 2,
  WB_SIM_FRESH_SCRATCH = 4,
  WB_SIM_FRESH_OUTPUT = 8,
} wb_sim_undefined;

/* Any larger number seeds a shuffled order. */
enum { WB_SIM_FORWARD, WB_SIM_REVERSE };

/* All zeros is an ordinary run. */
typedef struct {
  unsigned order;
  unsigned filled; /* the sources that give `fill`; the others give bytes with every bit set */
  unsigned fill;
  unsigned trapped; /* the sources of which a read is a fault */
} wb_sim_trial;

wb_sim_trial wb_sim_current_trial(void);

/* Every byte of an undefined value. By default NaN as any float, and -1 as any integer. */
static inline uint8_t wb_sim_poison(const wb_sim_trial *trial, wb_sim_undefined source) {
  return trial->filled & source ? (uint8_t)trial->fill : 0xff;
}

#pragma GCC visibility pop
