// Work that grew with the square of these numbers would pass the time limit.
// RUN: %weftcc -O2 %s -o %t
// RUN: %in_layouts "1x2 2x1" %t

#include "scenarios.h"

enum { pending = 200000 };

static void cancel_newest_first(MPI_Request *requests) {
  for (int i = pending - 1; i >= 0; --i)
    MPI_Cancel(&requests[i]);
  for (int i = 0, cancelled; i < pending; ++i) {
    MPI_Status status;
    MPI_Wait(&requests[i], &status);
    MPI_Test_cancelled(&status, &cancelled);
    EXPECT(cancelled);
  }
}

static void cancellations(Place me) {
  MPI_Request *requests = malloc(pending * sizeof *requests);
  for (int i = 0; i < pending; ++i)
    MPI_Issend(NULL, 0, MPI_INT, me.next, 0, WORLD, &requests[i]);
  cancel_newest_first(requests);
  for (int i = 0; i < pending; ++i)
    MPI_Irecv(NULL, 0, MPI_INT, me.previous, 1, WORLD, &requests[i]);
  cancel_newest_first(requests);
  free(requests);
}

// So many that the receiver is congested, and the sends stay pending.
static void buffered_sends(Place me) {
  int values[64] = {0};
  void *buffer;
  int size;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (values[0] = 0; values[0] < pending; ++values[0])
    MPI_Bsend(values, 64, MPI_INT, me.next, 0, WORLD);
  for (int i = 0; i < pending; ++i) {
    MPI_Recv(values, 64, MPI_INT, me.previous, 0, WORLD, NO_STATUS);
    EXPECT(values[0] == i);
  }
  MPI_Buffer_detach(&buffer, &size);
}

SCENARIOS(cancellations, buffered_sends)
