// A nonblocking or buffered send arrives while its sender makes no MPI call, on
// every back end. A file tells the sender of the arrival.
// RUN: %weftcc -O1 %s -o %t
// RUN: export MPIR_CVAR_NOLOCAL=1 FI_PROVIDER=tcp ARRIVED=%t.arrived
// RUN: rm -f %t.arrived
// RUN: for network in ucx ofi streams mpi; do \
// RUN:   env WEFT_NETWORK=$network %in_layouts 2x1 %t || exit; \
// RUN: done

#include "scenarios.h"

// There are enough of them to share frames, and to run out of credit.
static void send_then_compute(Place me, int count, int messages, int buffered) {
  int *values = make_ints(2L * count, me.rank);
  MPI_Request requests[100];
  MPI_Datatype gaps;
  MPI_Type_vector(count, 1, 2, MPI_INT, &gaps);
  MPI_Type_commit(&gaps);
  for (int i = 0; i < messages; ++i)
    if (me.rank == 1)
      MPI_Recv(values, 1, gaps, 0, 0, WORLD, NO_STATUS);
    else if (buffered)
      MPI_Ibsend(values, 1, gaps, 1, 0, WORLD, &requests[i]);
    else
      MPI_Isend(values, 1, gaps, 1, 0, WORLD, &requests[i]);
  if (me.rank == 1) {
    EXPECT_EQUAL(values[2 * count - 2], 2 * count - 2);
    fclose(fopen(getenv("ARRIVED"), "w"));
  } else {
    while (unlink(getenv("ARRIVED")) != 0)
      usleep(1000);
    MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
  }
  MPI_Type_free(&gaps);
  free(values);
  MPI_Barrier(WORLD);
}

static void all_sizes(Place me) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (int buffered = 0; buffered < 2; ++buffered) {
    send_then_compute(me, 1, 100, buffered);
    send_then_compute(me, 2000, 100, buffered);
    send_then_compute(me, 10000, 20, buffered);
    send_then_compute(me, 400000, 3, buffered);
  }
}

SCENARIOS(all_sizes)
