#include <stdio.h>

#include "stats.h"

enum { COLS = 100 };

int main(void) {
  float x[COLS];
  for (int i = 0; i < COLS; i++) x[i] = (float)(i + 1);

  /* On a GPU, pass device pointers, and stats_cuda(stream) or stats_hip(stream). */
  const char *simulators[] = {"sim32", "sim64"};
  for (int i = 0; i < 2; i++) {
    float y = 0;
    stats_row_sum_args args = {.x = x, .y = &y, .rows = 1, .cols = COLS};
    if (stats_row_sum(&args, stats_sim(simulators[i])) != STATS_OK) {
      fprintf(stderr, "%s\n", stats_last_error());
      return 1;
    }
    printf("%s: %g\n", simulators[i], y);
  }
  return 0;
}
