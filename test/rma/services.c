// Origins on different channels are not served under one lock: the first
// operation to be served waits until the other one is being served too.
// REQUIRES: checked
// RUN: %weftcc %s -o %t -Wl,--export-dynamic-symbol=weft_pause_point
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 2x2 %t

#include "scenarios.h"

#include <stdatomic.h>

static atomic_int is_armed, being_served;

void weft_pause_point(const char *name) {
  if (is_armed && strcmp(name, "rma.serve") == 0)
    for (++being_served; being_served < 2;)
      usleep(1000);
}

static void two_at_once(Place me) {
  int *cell, one = 1, before = -1;
  MPI_Win window;
  MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, WORLD, &cell, &window);
  *cell = 0;
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  for (int round = 0; round < 2; ++round) {
    MPI_Barrier(WORLD);
    is_armed = round == 1;
    MPI_Barrier(WORLD);
    if (me.rank < 2) {
      MPI_Fetch_and_op(&one, &before, MPI_INT, me.rank + 2, 0, MPI_SUM, window);
      MPI_Win_flush(me.rank + 2, window);
      EXPECT_EQUAL(before, round);
    }
    // Each target polls its own channel meanwhile.
    MPI_Sendrecv(NULL, 0, MPI_INT, me.rank ^ 2, 0, NULL, 0, MPI_INT,
                 me.rank ^ 2, 0, WORLD, NO_STATUS);
  }
  EXPECT(me.rank < 2 || being_served == 2);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

SCENARIOS(two_at_once)
