// Small collectives between the ranks of a node bypass the rings, and stay
// right when a sender is far ahead or many are pending.
// RUN: %weftcc -O1 %s -o %t
// RUN: env WEFT_STATS=json:/dev/null %in_layouts "1x2 2x1 2x3" %t

#include "scenarios.h"

static long long ordinary_messages(void) {
  return ompx_mpi_counter("inline_messages") +
         ompx_mpi_counter("eager_messages");
}

static void no_ordinary_messages(Place me) {
  int sum = 0;
  MPI_Request persistent = MPI_REQUEST_NULL, request = MPI_REQUEST_NULL;
  // Blocking barriers would set up only the board.
  for (int round = 0; round < 8; round++) {
    MPI_Barrier(WORLD);
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, NO_STATUS);
  }
  MPI_Allreduce_init(&me.rank, &sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                     &persistent);
  const long long before = ordinary_messages();
  for (int round = 0; round < 5; round++) {
    MPI_Barrier(WORLD);
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, NO_STATUS);
    MPI_Start(&persistent);
    MPI_Wait(&persistent, NO_STATUS);
    EXPECT_EQUAL(sum, me.size * (me.size - 1) / 2);
  }
  EXPECT_EQUAL(ordinary_messages(), before);
  MPI_Request_free(&persistent);
}

// The others begin only when the root has finished.
static void root_is_far_ahead(Place me) {
  enum { Rounds = 60 };
  if (me.rank != 0)
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, NO_STATUS);
  for (int round = 0; round < Rounds; round++) {
    const int count = 1 + round % 4 * 30;
    int *values = make_ints(count, me.rank == 0 ? round : -1);
    MPI_Bcast(values, count, MPI_INT, 0, WORLD);
    EXPECT(are_ints(values, count, round));
    free(values);
  }
  for (int other = 1; me.rank == 0 && other < me.size; other++)
    MPI_Send(NULL, 0, MPI_INT, other, 0, WORLD);
}

// Boxes are reused, and must come back empty.
static void communicators_come_and_go(Place me) {
  for (int round = 0; round < 12; round++) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(WORLD, &comm);
    for (int call = 0; call < round; call++) {
      int value = me.rank == 0 ? 100 * round + call : -1;
      MPI_Bcast(&value, 1, MPI_INT, 0, comm);
      EXPECT_EQUAL(value, 100 * round + call);
    }
    MPI_Comm_free(&comm);
  }
}

SCENARIOS(no_ordinary_messages, root_is_far_ahead, communicators_come_and_go)
