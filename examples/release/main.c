/* Uses the released SDK: cc main.c $(pkg-config --cflags --libs votes) */
#include <stdio.h>
#include <votes.h>

enum { COLS = 100 };

int main(void) {
  float x[COLS];
  for (int i = 0; i < COLS; i++) x[i] = (float)(i - 29);

  int32_t count = 0;
  votes_count_positive_args args = {.x = x, .count = &count, .rows = 1, .cols = COLS};
  if (votes_count_positive(&args, votes_sim("sim64")) != VOTES_OK) {
    fprintf(stderr, "%s\n", votes_last_error());
    return 1;
  }
  printf("%d\n", (int)count);
  return 0;
}
