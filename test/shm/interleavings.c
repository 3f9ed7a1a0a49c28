// Races that a pause point forces.
// REQUIRES: checked
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts 1x3 %t

#include "scenarios.h"

#include <stdatomic.h>

static _Thread_local const char *pause_at;
static atomic_int is_paused, may_go_on;

void weft_pause_point(const char *name) {
  if (pause_at == NULL || strcmp(name, pause_at) != 0)
    return;
  pause_at = NULL;
  is_paused = 1;
  while (!may_go_on)
    usleep(100);
  is_paused = may_go_on = 0;
}

static void await_pause(void) {
  while (!is_paused)
    usleep(100);
}

// Rank 1 has claimed a slot and not filled it, while rank 2 overflows the ring.
static void backlog_behind_an_empty_slot(Place me) {
  enum { messages = 2000 };
  static atomic_int has_sent;
  int value = -1, found;
  if (me.rank == 1) {
    pause_at = "ring.claimed";
    MPI_Send(&me.rank, 1, MPI_INT, 0, 1, WORLD);
  } else if (me.rank == 2) {
    await_pause();
    for (int i = 0; i < messages; ++i)
      MPI_Send(&i, 1, MPI_INT, 0, 2, WORLD);
    has_sent = 1;
  } else {
    while (!has_sent)
      usleep(100);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, NO_STATUS);
    EXPECT(!found);
    may_go_on = 1;
    for (int i = 0; i < messages; ++i) {
      MPI_Recv(&value, 1, MPI_INT, 2, 2, WORLD, NO_STATUS);
      EXPECT(value == i);
    }
    MPI_Recv(&value, 1, MPI_INT, 1, 1, WORLD, NO_STATUS);
    EXPECT(value == 1);
  }
}

// The receiver meets a message of which only the first piece is written.
static void receive_during_a_pipeline(Place me) {
  enum { count = 12000 };
  int *values = make_ints(count, me.rank);
  if (me.rank == 1) {
    pause_at = "ring.first_piece_written";
    MPI_Send(values, count, MPI_INT, 0, 0, WORLD);
    EXPECT(pause_at == NULL);
  } else if (me.rank == 0) {
    await_pause();
    MPI_Recv(values, count, MPI_INT, 1, 0, WORLD, NO_STATUS);
    EXPECT(are_ints(values, count, 1));
  } else {
    await_pause();
    usleep(50000);
    may_go_on = 1;
  }
  free(values);
}

// Rank 1 has found the ring full. Before its packet is in the backlog, the
// receiver empties the ring and begins to wait.
static void backlog_for_an_emptied_ring(Place me) {
  int value = -1;
  if (me.rank == 1) {
    pause_at = "mailbox.before_backlog";
    for (int sent = 0; pause_at != NULL; ++sent)
      MPI_Send(&sent, 1, MPI_INT, 0, 0, WORLD);
    MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  } else if (me.rank == 0) {
    await_pause();
    for (int taken = 0; taken == 0 || value != -1; ++taken) {
      MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, NO_STATUS);
      EXPECT(value == taken || (value == -1 && taken > 512));
    }
  } else {
    await_pause();
    usleep(50000);
    may_go_on = 1;
  }
}

SCENARIOS(backlog_behind_an_empty_slot, backlog_for_an_emptied_ring,
          receive_during_a_pipeline)
