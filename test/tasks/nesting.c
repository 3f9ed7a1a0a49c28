// Inner teams act as the rank that opened them, or make ranks of their own.
// RUN: %weftcc %s -o %t
// RUN: for levels in 1 2; do \
// RUN:   env OMP_MAX_ACTIVE_LEVELS=$levels %in_layouts "1x2 2x2" %t || exit; done

#include "scenarios.h"

// All threads of the inner team use the rank at once.
static void shared_rank(Place me) {
  int rank = rank_in(WORLD);
#pragma omp parallel num_threads(3)
  {
    EXPECT(rank_in(WORLD) == rank);
    int tag = omp_get_thread_num();
    for (int round = 0; round < 200; ++round) {
      int out = 1000 * rank + round, in;
      MPI_Sendrecv(&out, 1, MPI_INT, me.next, tag, &in, 1, MPI_INT, me.previous,
                   tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      EXPECT(in == 1000 * me.previous + round);
    }
  }
}

static void tasks_in_inner_team(Place me) {
  int rank = rank_in(WORLD), value = -1;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task
    MPI_Recv(&value, 1, MPI_INT, me.previous, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
#pragma omp task
    MPI_Ssend(&rank, 1, MPI_INT, me.next, 0, MPI_COMM_WORLD);
  }
  EXPECT(value == me.previous);
}

// Sums the ranks of `comm`, and checks the sum against its size.
static int checked_size(MPI_Comm comm) {
  int size, sum;
  MPI_Comm_size(comm, &size);
  MPI_Comm_rank(comm, &sum);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
  EXPECT(sum == size * (size - 1) / 2);
  return size;
}

static void inner_ranks(Place me) {
  int rank = rank_in(WORLD), size = checked_size(MPI_COMM_WORLD);
  for (int threads = 2; threads <= 3; ++threads) {
#pragma omp parallel mpi num_threads(threads)
    {
      EXPECT(rank_in(WORLD) ==
             rank * omp_get_num_threads() + omp_get_thread_num());
      EXPECT(checked_size(MPI_COMM_WORLD) == size * omp_get_num_threads());
    }
    EXPECT(rank_in(WORLD) == rank && checked_size(MPI_COMM_WORLD) == size);
  }
}

static void inner_ranks_over_a_split(Place me) {
  int rank = rank_in(WORLD);
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  int size = checked_size(half);
#pragma omp parallel mpi(half) num_threads(2)
  {
    EXPECT(checked_size(half) == size * omp_get_num_threads());
    EXPECT(rank_in(WORLD) == rank);
  }
  MPI_Comm_free(&half);
}

SCENARIOS_APART({"shared_rank", shared_rank, 2},
                {"tasks_in_inner_team", tasks_in_inner_team, 2},
                {"inner_ranks", inner_ranks, 2},
                {"inner_ranks_over_a_split", inner_ranks_over_a_split, 2})
