// Runs the scenarios of a test: all of them, or the one that is named.

#ifndef JOB_H
#define JOB_H

#include "queries.h"

#include <ompx_mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct scenario {
  const char *name;
  void (*run)(void); // on every thread of a region
  int threads;
};

static inline int my_rank(void) { return rank_in(MPI_COMM_WORLD); }

// The rank that is `steps` further round the ring.
static inline int neighbour(int steps) {
  const int size = size_of(MPI_COMM_WORLD);
  return (my_rank() + size + steps) % size;
}

static void *report_hang(void *unused) {
  (void)unused;
  usleep(300000);
  puts("stuck");
  fflush(stdout);
  _exit(3);
}

// Counts from now, so that the job's start may take any time.
static inline void give_up_soon(void) {
  pthread_t timer;
  pthread_create(&timer, NULL, report_hang, NULL);
}

// A scenario is named when it is expected to hang.
static inline int run_scenarios(int argc, char **argv,
                                const struct scenario *scenario) {
  MPI_Init(&argc, &argv);
  int count = 0;
  for (; scenario->name; ++scenario) {
    if (argc > 1 && strcmp(argv[1], scenario->name) != 0)
      continue;
#pragma omp parallel mpi num_threads(scenario->threads)
    {
      MPI_Barrier(MPI_COMM_WORLD);
      if (argc > 1 && omp_get_thread_num() == 0)
        give_up_soon();
      scenario->run();
    }
    ++count;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (my_rank() == 0)
    printf("%d scenarios finished\n", count);
  MPI_Finalize();
  return 0;
}

#endif
