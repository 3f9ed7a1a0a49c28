// A barrier that meets another collective is an error on every rank, and the
// communicator stays usable.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x2 1x5" %t

#include "scenarios.h"

static void barrier_meets_allreduce(Place me) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  int value = me.rank;
  EXPECT_ERROR(me.rank == 0 ? MPI_Barrier(WORLD)
                            : MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT,
                                            MPI_SUM, WORLD),
               MPI_ERR_TRUNCATE);
  value = me.rank == 0 ? 7 : 0;
  EXPECT_EQUAL(MPI_Bcast(&value, 1, MPI_INT, 0, WORLD), MPI_SUCCESS);
  EXPECT_EQUAL(value, 7);
}

SCENARIOS(barrier_meets_allreduce)
