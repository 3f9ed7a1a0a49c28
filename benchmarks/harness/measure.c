/* Times a kernel in batches. The median batch is the result, so that an
   interrupt or a stolen time slice does not count. */

#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

enum { MostBatches = 15, FewestBatches = 3 };

void report(long size, const char *metric, double value) {
  printf("result %ld %s %.9g\n", size, metric, value);
  fflush(stdout);
}

/* The slowest rank's time, which every rank gets. */
static double run_batch(const Rank *self, Kernel *kernel, void *state,
                        long iterations, double *counters) {
  counters_add(self, counters, -1);
  synchronize(self);
  double start = now_nanoseconds();
  kernel(state, iterations);
  double elapsed = now_nanoseconds() - start;
  counters_add(self, counters, +1);
  combine(self, &elapsed, 1, MPI_MAX);
  return elapsed;
}

/* Also the warm-up. Going by the fastest batch so far keeps one delayed batch
   from ending the search early. */
static long choose_iterations(const Rank *self, Kernel *kernel, void *state,
                              double batch_time) {
  double unused[MaxCounters] = {0};
  run_batch(self, kernel, state, 1, unused);
  double fastest = run_batch(self, kernel, state, 1, unused);
  long iterations = 1;
  while (4 * fastest * (double)iterations < batch_time) {
    iterations *= 4;
    double each =
        run_batch(self, kernel, state, iterations, unused) / (double)iterations;
    if (each < fastest)
      fastest = each;
  }
  return 1 + (long)(batch_time / fastest);
}

typedef struct {
  double time, line;
} Batch;

static int compare_batches(const void *left, const void *right) {
  double a = ((const Batch *)left)->time;
  double b = ((const Batch *)right)->time;
  return (a > b) - (a < b);
}

void measure(const Rank *self, long size, Kernel *kernel, void *state,
             double operations, double concurrent) {
  double budget = 1e6 * (double)options.milliseconds;
  long iterations = options.iterations;
  if (iterations > 0) {
    double unused[MaxCounters] = {0};
    run_batch(self, kernel, state, options.warmup, unused);
  } else {
    iterations = choose_iterations(self, kernel, state, budget / MostBatches);
  }

  Batch taken[MostBatches];
  double counters[MaxCounters] = {0};
  double spent = 0;
  int batches = 0;
  do {
    taken[batches].line = distance_probe(self);
    taken[batches].time = run_batch(self, kernel, state, iterations, counters);
    spent += taken[batches++].time;
  } while (options.iterations == 0 && batches < MostBatches &&
           (batches < FewestBatches || spent < 2 * budget));

  qsort(taken, batches, sizeof taken[0], compare_batches);
  Batch median = taken[batches / 2];
  double per_batch = (double)iterations * operations;
  if (self->rank == 0) {
    report(size, "time", median.time * concurrent / per_batch);
    if (median.line > 0)
      report(size, "line", median.line);
  }
  counters_report(self, size, counters, per_batch * batches);
}
