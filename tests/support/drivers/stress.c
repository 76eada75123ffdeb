/* Sixteen threads race to the first call on three devices; then one makes many calls.
 * Prints how many bytes of heap those calls kept: stress CALLS */
#include <lib.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* mallinfo2 needs glibc 2.33 */

enum { THREADS = 16 };

static pthread_barrier_t start;
static float x[64], y[1];

static void call(long turn) {
  lib_queue queue = turn % 3 ? lib_hip(NULL) : lib_cuda(NULL);
  queue.device = turn % 3 == 2;
  lib_row_sum_args args = {.T = LIB_F32, .x = x, .y = y, .rows = 1, .cols = 1 + turn % 64};
  lib_staged_args staged = {.x = x, .n = 64, .shared_bytes = 60000};
  if (lib_row_sum(&args, queue) || lib_staged(&staged, queue)) exit(puts(lib_last_error()));
  args.cols = 1 << 20;
  if (turn % 1000 < THREADS && lib_row_sum(&args, queue) != LIB_NO_VARIANT) exit(2);
}

static void *race(void *turn) {
  pthread_barrier_wait(&start);
  for (long i = 0; i < 6; i++) call((long)turn + i);
  return NULL;
}

int main(int count, char **words) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&start, NULL, THREADS);
  for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, race, (void *)i);
  for (long i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  for (long turn = 0; turn < 2000; turn++) call(turn);
  const int before = mallinfo().uordblks;
  for (long turn = 0; count > 1 && turn < atol(words[1]); turn++) call(turn);
  printf("%d\n", mallinfo().uordblks - before);
  return 0;
}
