// An array's accumulate waits for an atomic instruction that has already been
// decided on, since its locks would not exclude that.
// REQUIRES: checked
// RUN: %weftcc %s -o %t -Wl,--export-dynamic-symbol=weft_pause_point
// RUN: %in_layouts "1x2" %t

#include "scenarios.h"

#include <stdatomic.h>

static atomic_int is_paused, array_is_done;

void weft_pause_point(const char *name) {
  if (strcmp(name, "atomic instruction") != 0)
    return;
  is_paused = 1;
  usleep(100000);
  EXPECT(!array_is_done);
}

static void race(Place me) {
  static int cells[2];
  const int ones[2] = {1, 1}, count = 1 + me.rank;
  MPI_Win win;
  MPI_Win_create(cells, me.rank == 0 ? sizeof cells : 0, 1, MPI_INFO_NULL,
                 WORLD, &win);
  MPI_Win_fence(0, win);
  while (me.rank == 1 && !is_paused)
    usleep(100);
  MPI_Accumulate(ones, count, MPI_INT, 0, 0, count, MPI_INT, MPI_SUM, win);
  if (me.rank == 1)
    array_is_done = 1;
  MPI_Win_fence(0, win);
  EXPECT(cells[0] == 2 && cells[1] == 1);
  MPI_Win_free(&win);
}

SCENARIOS(race)
