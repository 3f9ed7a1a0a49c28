// A sender that frees its requests is held back too, but not for ever.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x2 2x1" %t

#include "scenarios.h"

enum { Size = 512 };
static const char outgoing[Size] = {42};

// Returns how many different requests the rank's pool has handed out.
static int send_and_free(int messages) {
  MPI_Request request, lowest = 0, highest = 0;
  for (int i = 0; i < messages; ++i) {
    MPI_Issend(outgoing, Size, MPI_CHAR, 1, 0, WORLD, &request);
    lowest = i == 0 || request < lowest ? request : lowest;
    highest = i == 0 || request > highest ? request : highest;
    MPI_Request_free(&request);
  }
  return highest - lowest + 1;
}

static void receive(int messages) {
  for (int i = 0; i < messages; ++i) {
    char incoming[Size] = {0};
    MPI_Recv(incoming, Size, MPI_CHAR, 0, 0, WORLD, NO_STATUS);
    EXPECT_EQUAL(incoming[0], 42);
  }
}

static void receiver_is_slow(Place me) {
  if (me.rank == 0) {
    EXPECT(send_and_free(200000) < 70000);
  } else {
    usleep(300000);
    receive(200000);
  }
}

static void receiver_waits_for_the_sender(Place me) {
  if (me.rank == 0)
    send_and_free(30000);
  MPI_Barrier(WORLD);
  if (me.rank == 1)
    receive(30000);
}

SCENARIOS(receiver_is_slow, receiver_waits_for_the_sender)
