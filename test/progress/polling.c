// On a shared core, a loop of tests sleeps while other ranks can go on. It
// comes back by itself, since it may be waiting for something else too.
// RUN: %weftcc -O1 %s -o %t
// RUN: taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" %in_layouts "1x12 3x4" %t
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread

#define _GNU_SOURCE
#include "scenarios.h"

#include <stdatomic.h>
#include <sys/resource.h>

static long sleeps_so_far(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

static void pass_token(int rank, int from, int to) {
  if (rank == 0)
    MPI_Send(NULL, 0, MPI_INT, to, 0, WORLD);
  for (int found = 0; !found;)
    MPI_Iprobe(from, 0, WORLD, &found, NO_STATUS);
  MPI_Recv(NULL, 0, MPI_INT, from, 0, WORLD, NO_STATUS);
  if (rank != 0)
    MPI_Send(NULL, 0, MPI_INT, to, 0, WORLD);
}

// The order of the kernel's turns cannot suit both directions.
static void token_in_both_directions(Place me) {
  for (long own = 0, all = 0, laps = 0; all < 200; ++laps) {
    EXPECT(laps < 2000);
    const long before = sleeps_so_far();
    pass_token(me.rank, me.previous, me.next);
    pass_token(me.rank, me.next, me.previous);
    own += sleeps_so_far() - before;
    MPI_Allreduce(&own, &all, 1, MPI_LONG, MPI_SUM, WORLD);
  }
}

static void token_in_memory(Place me) {
  static atomic_int passes;
  (void)me;
  for (int lap = 0, found; lap < 5; ++lap) {
    while (passes % omp_get_num_threads() != omp_get_thread_num())
      MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &found, NO_STATUS);
    ++passes;
  }
}

// The other ranks seem ready, though they wait outside MPI. A sleep for every
// few tests would be 5,000.
static void tests_beside_a_blocked_rank(Place me) {
  MPI_Barrier(WORLD);
  const long before = sleeps_so_far();
  for (int test = 0, found; test < 20000 && me.rank == 1; ++test)
    MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &found, NO_STATUS);
  EXPECT(sleeps_so_far() - before < 1000);
#pragma omp barrier
}

SCENARIOS(token_in_both_directions, token_in_memory,
          tests_beside_a_blocked_rank)
