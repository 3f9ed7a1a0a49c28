// Two ranks, the smallest case of the board, get the right results and errors,
// also when one of them has tasks.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x2 2x1" %t

#include "scenarios.h"

#include <math.h>

static void expect_sums(const int *sums, int count, int round) {
  for (int i = 0; i < count; ++i)
    EXPECT_EQUAL(sums[i], 2 * (i % 999983) + (2 * round + 1) * 1000003);
}

// Inputs that stay as they are get read in place, and fresh ones may be sent.
static void sums_of_every_size(Place me) {
  static const int counts[] = {0, 1, 2, 1023, 1024, 1025, 8191, 8193, 300001};
  for (size_t each = 0; each < sizeof counts / sizeof *counts; ++each) {
    const int count = counts[each];
    int *const sums = make_ints(count, 0);
    int *const lasting = make_ints(count, me.rank);
    for (int round = 0; round < 40; ++round) {
      MPI_Allreduce(lasting, sums, count, MPI_INT, MPI_SUM, WORLD);
      expect_sums(sums, count, 0);
    }
    for (int round = 0; round < 40; ++round) {
      int *const fresh = make_ints(count, round + me.rank);
      MPI_Request request = MPI_REQUEST_NULL;
      if (round % 2 == 0)
        MPI_Allreduce(MPI_IN_PLACE, fresh, count, MPI_INT, MPI_SUM, WORLD);
      else
        MPI_Iallreduce(MPI_IN_PLACE, fresh, count, MPI_INT, MPI_SUM, WORLD,
                       &request);
      MPI_Wait(&request, NO_STATUS);
      expect_sums(fresh, count, round);
      free(fresh);
    }
    free(lasting);
    free(sums);
  }
}

// The maximum of 0.0 and -0.0 depends on the order of the operands.
static void both_get_the_same_bits(Place me) {
  enum { Most = 2048 };
  for (int count = 1; count <= Most; count *= Most)
    for (int round = 0; round < 20; ++round) {
      double zeros[Most], both[2];
      for (int i = 0; i < count; ++i)
        zeros[i] = me.rank == 0 ? 0.0 : -0.0;
      MPI_Allreduce(MPI_IN_PLACE, zeros, count, MPI_DOUBLE, MPI_MAX, WORLD);
      MPI_Allgather(&zeros[me.rank * (count - 1)], 1, MPI_DOUBLE, both, 1,
                    MPI_DOUBLE, WORLD);
      EXPECT_EQUAL(signbit(both[0]), signbit(both[1]));
    }
}

static void other_counts_are_an_error(Place me) {
  static const int pairs[][2] = {{4, 8},      {8, 4096},    {100, 8192},
                                 {0, 8},      {4096, 4097}, {0, 1 << 16},
                                 {8, 1 << 16}};
  static char bytes[2][1 << 16];
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (size_t each = 0; each < sizeof pairs / sizeof *pairs; ++each) {
    EXPECT(MPI_Allreduce(MPI_IN_PLACE, bytes[me.rank], pairs[each][me.rank],
                         MPI_BYTE, MPI_BOR, WORLD) != MPI_SUCCESS);
    for (int round = 0; round < 3; ++round)
      EXPECT_EQUAL(MPI_Barrier(WORLD), MPI_SUCCESS);
  }
}

// A rank that has made a task no longer keeps its lock.
static void one_has_tasks(Place me) {
  if (me.rank == 1) {
#pragma omp task
    usleep(1000);
  }
  sums_of_every_size(me);
  both_get_the_same_bits(me);
}

SCENARIOS(sums_of_every_size, both_get_the_same_bits, other_counts_are_an_error,
          one_has_tasks)
