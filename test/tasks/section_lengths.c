// Sibling tasks reduce array sections of different lengths while parked.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x1 1x2" %t

#include "scenarios.h"

enum { room = 64 };

static void reduce(int length, int tag, int peer_tag) {
  int sums[room] = {0};
#pragma omp taskgroup task_reduction(+ : sums[0 : length])
  for (int task = 0; task < 2; ++task) {
#pragma omp task in_reduction(+ : sums[0 : length])
    {
      if (task == 0)
        MPI_Recv(NULL, 0, MPI_INT, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
      else
        MPI_Ssend(NULL, 0, MPI_INT, 0, peer_tag, MPI_COMM_SELF);
      for (int at = 0; at < length; ++at)
        sums[at] += at + 1;
    }
  }
  for (int at = 0; at < room; ++at)
    EXPECT_EQUAL(sums[at], at < length ? 2 * (at + 1) : 0);
}

static void longer_and_shorter(Place me) {
  for (int first = 1; first < room; first += 6) {
#pragma omp task
    reduce(first, 0, 1);
#pragma omp task
    reduce(room - first, 1, 0);
#pragma omp taskwait
  }
}

SCENARIOS(longer_and_shorter)
