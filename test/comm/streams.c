// Each pair of streams of a multiplex communicator matches its messages apart,
// also in a duplicate, and the ranks may have different numbers of streams.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x2 2x2" %t

#include "scenarios.h"

static void match_apart(MPI_Comm comm, MPI_Comm other, Place me) {
  const int count = 2, elsewhere = -1;
  MPI_Send(&elsewhere, 1, MPI_INT, me.next, 0, other);
  for (int pair = 0; pair < count * count; ++pair)
    MPIX_Stream_send(&pair, 1, MPI_INT, me.next, 0, comm, pair / count,
                     pair % count);
  int got;
  for (int pair = count * count - 1; pair >= 0; --pair) {
    MPI_Status status;
    MPIX_Stream_recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, pair / count,
                     pair % count, &status);
    EXPECT_EQUAL(got, pair);
    EXPECT_EQUAL(status.MPI_SOURCE, me.previous);
  }
  MPI_Recv(&got, 1, MPI_INT, me.previous, 0, other, NO_STATUS);
  EXPECT_EQUAL(got, elsewhere);
}

static void multiplex(Place me) {
  MPIX_Stream own[] = {MPIX_STREAM_NULL, MPIX_STREAM_NULL, MPIX_STREAM_NULL};
  MPI_Comm comms[4];
  MPI_Request request;
  MPIX_Stream_comm_create_multiplex(WORLD, me.rank == 1 ? 3 : 2, own, comms);
  MPI_Comm_dup(comms[0], &comms[1]);
  MPI_Comm_idup(comms[1], &comms[2], &request);
  MPI_Wait(&request, NO_STATUS);
  MPI_Comm_dup(WORLD, &comms[3]);
  for (int index = 0; index < 3; ++index)
    match_apart(comms[index], comms[index + 1], me);

  for (int index = 0; index < 4; ++index) {
    MPI_Comm_set_errhandler(comms[index], MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPIX_Stream_send(NULL, 0, MPI_INT, 0, 0, comms[index], 0, 3),
                 index < 3 ? MPI_ERR_ARG : MPI_ERR_COMM);
    MPI_Comm_free(&comms[index]);
  }
}

SCENARIOS(multiplex)
