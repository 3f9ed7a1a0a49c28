/* The time to hand a cache line between the cores of two participants. The
   host of a virtual machine moves its cores about, which changes this time
   severalfold, so two jobs can be compared only if it was the same in both. */

#include "harness.h"

#include <omp.h>

enum { RoundTrips = 200 };

static MPI_Win window = MPI_WIN_NULL;
static Line *line; /* null where there is nothing to probe */

/* Between the first two threads of process 0, or else between processes 0 and
   1 if they share a node. */
void distance_open(void) {
  static Line own_line;
  int threads = process.threads;
  MPI_Bcast(&threads, 1, MPI_INT, 0, process.comm);
  if (threads > 1) {
    line = process.index == 0 ? &own_line : NULL;
    return;
  }
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(process.comm,
                      process.index < 2 ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED,
                      0, MPI_INFO_NULL, &node);
  if (node == MPI_COMM_NULL)
    return;
  int members = 0;
  MPI_Comm_size(node, &members);
  if (members == 2) {
    char *base = NULL;
    MPI_Aint bytes = 0;
    int unit = 0;
    MPI_Win_allocate_shared(2 * sizeof(Line), 1, MPI_INFO_NULL, node,
                            (void *)&base, &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, (void *)&base);
    line = (Line *)(base + -(uintptr_t)base % sizeof(Line));
    atomic_store(&line->round, 0);
    MPI_Barrier(node);
  }
  MPI_Comm_free(&node);
}

void distance_close(void) {
  if (window != MPI_WIN_NULL)
    MPI_Win_free(&window);
}

static double time_trips(uint64_t round, bool leads) {
  hand_line_over(line, round, leads, 2);
  double start = now_nanoseconds();
  hand_line_over(line, round + 4, leads, RoundTrips);
  return (now_nanoseconds() - start) / (2 * RoundTrips);
}

double distance_probe(const Rank *self) {
  static uint64_t round;
  if (!line || self->alone)
    return 0;
  double time = 0;
  if (window != MPI_WIN_NULL) {
    if (self->thread == 0)
      time = time_trips(round, process.index == 0);
  } else if (self->threads > 1) {
    if (self->thread < 2)
      time = time_trips(round, self->thread == 0);
  } else {
#pragma omp parallel num_threads(process.threads) reduction(max : time)
    if (omp_get_thread_num() < 2)
      time = time_trips(round, omp_get_thread_num() == 0);
  }
  /* The partner has read `round`, or the trips could not have ended. */
  if (self->thread == 0)
    round += 2 * (RoundTrips + 2);
  return time;
}
