// Origins on different channels, and threads of one origin, are not served
// under one lock: the first operation to be served waits until the other one is
// being served too.
// REQUIRES: checked
// RUN: %weftcc %s -o %t -Wl,--export-dynamic-symbol=weft_pause_point
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 2x2 %t
// RUN: %in_layouts 2x2 %t

#include "scenarios.h"

#include <omp.h>
#include <stdatomic.h>

static atomic_int is_armed, being_served;

void weft_pause_point(const char *name) {
  if (is_armed && strcmp(name, "rma.serve") == 0)
    for (++being_served; being_served < 2;)
      usleep(1000);
}

static void two_at_once(Place me) {
  if (getenv("MPIR_CVAR_NOLOCAL") == NULL)
    return;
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

// A process has no more services for its neighbours than cores.
static void two_threads_at_once(Place me) {
  int cells[2] = {0, 0}, cores = omp_get_num_procs();
  MPI_Bcast(&cores, 1, MPI_INT, 2, WORLD);
  if (cores < 2)
    return;
  is_armed = being_served = 0;
  MPI_Win window;
  MPI_Win_create(cells, sizeof cells, sizeof(int), MPI_INFO_NULL, WORLD,
                 &window);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) if (me.rank == 0)
  for (int round = 1; round <= 100; ++round) {
#pragma omp barrier
#pragma omp master
    if (round == 100) {
      MPI_Barrier(WORLD);
      is_armed = me.rank >= 2;
      MPI_Barrier(WORLD);
    }
#pragma omp barrier
    if (me.rank == 0) {
      MPI_Put(&round, 1, MPI_INT, 2, omp_get_thread_num(), 1, MPI_INT, window);
      MPI_Win_flush(2, window);
    }
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  EXPECT(me.rank != 2 || (cells[0] == 100 && cells[1] == 100));
}

SCENARIOS(two_at_once, two_threads_at_once)
