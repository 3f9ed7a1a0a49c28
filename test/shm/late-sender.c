// Of two threads, only one copies a message that the sender is late to write.
// REQUIRES: checked
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts 1x2 %t

#include "scenarios.h"

#include <stdatomic.h>

enum { count = 60000, most_rounds = 300, enough_pauses = 3 };

static _Thread_local const char *pause_at;
static _Thread_local void (*pause_with)(void);
static atomic_int pauses, has_received;

void weft_pause_point(const char *name) {
  if (pause_at != NULL && strcmp(name, pause_at) == 0) {
    ++pauses;
    pause_with();
  }
}

// A receiver that shares its core copies at once, so not every round pauses.
static void send_late(Place me, const char *point, void (*how)(void)) {
  pause_at = point;
  pause_with = how;
  const int last_pause = pauses + enough_pauses;
  MPI_Barrier(WORLD);
  for (int round = 0; round < most_rounds && pauses < last_pause; ++round) {
    int *values = make_ints(count, me.rank + round);
    has_received = 0;
    MPI_Barrier(WORLD);
    if (me.rank == 0) {
      MPI_Send(values, count, MPI_INT, 1, 0, WORLD);
    } else {
      MPI_Recv(values, count, MPI_INT, 0, 0, WORLD, NO_STATUS);
      EXPECT(are_ints(values, count, round));
      values[0] = values[count - 1] = -1;
      has_received = 1;
    }
    MPI_Barrier(WORLD);
    EXPECT(me.rank == 0 || (values[0] == -1 && values[count - 1] == -1));
    free(values);
  }
  pause_at = NULL;
}

static void await_the_receiver(void) {
  while (!has_received)
    usleep(100);
}

static void outlast_the_receivers_patience(void) {
  usleep(20000);
  EXPECT(!has_received);
}

static void receiver_claims_first(Place me) {
  send_late(me, "rendezvous.before_claim", await_the_receiver);
}

static void sender_claims_first(Place me) {
  send_late(me, "rendezvous.sender_claimed", outlast_the_receivers_patience);
}

SCENARIOS(receiver_claims_first, sender_claims_first)
