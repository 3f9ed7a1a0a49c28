// A load that moves between ranks. In each step every rank runs a number of
// OpenMP loops and then joins an allreduce. With an uneven load, the loops of
// every second rank are seven times as long, and the sides change each step.
//
//   imbalance ITEMS STEPS
//
// ITEMS is the length of a long loop. Prints the median time of a pair of steps
// for each load and each form of loop. It is plain MPI and OpenMP, unless
// BENCH_CLAUSE is defined.

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { loops_per_step = 32, heavy_over_light = 7, rounds_per_item = 256 };

typedef void loop_t(uint64_t *items, int count);

// A chain of dependent steps, so that an item's time depends on nothing else.
static uint64_t advance(uint64_t value) {
  for (int round = 0; round < rounds_per_item; ++round)
    value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return value;
}

static void serial_loop(uint64_t *items, int count) {
  for (int i = 0; i < count; ++i)
    items[i] = advance(items[i]);
}

static void static_loop(uint64_t *items, int count) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < count; ++i)
    items[i] = advance(items[i]);
}

static void dynamic_loop(uint64_t *items, int count) {
#pragma omp parallel for schedule(dynamic, 8)
  for (int i = 0; i < count; ++i)
    items[i] = advance(items[i]);
}

static void task_loop(uint64_t *items, int count) {
#ifndef BENCH_CLAUSE
#pragma omp parallel
#pragma omp single
#endif
#pragma omp taskloop
  for (size_t i = 0; i < (size_t)count; ++i)
    items[i] = advance(items[i]);
}

static int compare(const void *left, const void *right) {
  const double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

// Returns the median time of two steps, and a digest of all ranks' items.
static double run_steps(loop_t *loop, int length, int is_even, int steps,
                        uint64_t *digest) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  uint64_t *items = calloc(length, sizeof *items);
  double *times = calloc(steps / 2, sizeof *times);
  const int light = length / heavy_over_light;
  MPI_Barrier(MPI_COMM_WORLD);
  for (int step = 0; step < steps / 2 * 2; ++step) {
    const double start = MPI_Wtime();
    const int count = is_even                  ? (length + light) / 2
                      : (rank + step) % 2 == 0 ? length
                                               : light;
    for (int i = 0; i < loops_per_step; ++i)
      loop(items, count);
    *digest = 0;
    for (int i = 0; i < length; ++i)
      *digest += items[i] * (i + 1);
    MPI_Allreduce(MPI_IN_PLACE, digest, 1, MPI_UINT64_T, MPI_SUM,
                  MPI_COMM_WORLD);
    times[step / 2] += MPI_Wtime() - start;
  }
  qsort(times, steps / 2, sizeof *times, compare);
  const double median = times[steps / 4];
  free(times);
  free(items);
  return median;
}

static void run_rank(int length, int steps) {
  static const struct {
    const char *name;
    loop_t *loop;
  } forms[] = {{"serial", serial_loop},
               {"static", static_loop},
               {"dynamic", dynamic_loop},
               {"taskloop", task_loop}};
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int is_even = 0; is_even < 2; ++is_even) {
    uint64_t expected, digest;
    run_steps(serial_loop, length, is_even, steps, &expected);
    for (size_t i = 0; i < sizeof forms / sizeof *forms; ++i) {
      const double time =
          run_steps(forms[i].loop, length, is_even, steps, &digest);
      if (digest != expected) {
        fprintf(stderr, "%s: the result is wrong\n", forms[i].name);
        MPI_Abort(MPI_COMM_WORLD, 1);
      }
      if (rank == 0)
        printf("result %s/%s %.0f\n", is_even ? "even" : "uneven",
               forms[i].name, time * 1e9);
    }
  }
  if (rank == 0)
    puts("checked");
}

int main(int argc, char **argv) {
  const int length = argc == 3 ? atoi(argv[1]) : 0;
  const int steps = argc == 3 ? atoi(argv[2]) : 0;
  if (length < heavy_over_light || steps < 2) {
    fputs("usage: imbalance ITEMS STEPS, with at least 7 and 2\n", stderr);
    return 2;
  }
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
#ifdef BENCH_CLAUSE
#pragma omp parallel mpi
#endif
  run_rank(length, steps);
  MPI_Finalize();
  return 0;
}
