// A rank that locks a target on another node in a loop saves the lock's round
// trip. The lock still excludes from the return of MPI_Win_lock on, and others
// get it wherever the rank goes next.
// RUN: %weftcc -O1 %s -o %t
// RUN: env WEFT_STATS=json:/dev/null MPIR_CVAR_NOLOCAL=1 %in_layouts 2x2 %t

#include "Inputs/windows.h"

#include <stdatomic.h>

enum { TARGET = 2, EPOCHS = 400 };

static void put_in_epochs(Window *w, int count) {
  for (int epoch = 0; epoch < count; ++epoch) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, w->win);
    MPI_Put(&epoch, 1, MPI_INT, TARGET, 0, 1, MPI_INT, w->win);
    MPI_Win_unlock(TARGET, w->win);
  }
}

// An epoch is a put and an unlock, and without this a request for the lock too.
static void loop_needs_no_requests(Place me) {
  Window w = open_window(CREATE, sizeof(int), WORLD);
  if (me.rank == 0) {
    const long long before = ompx_mpi_counter("vci_eager_messages");
    put_in_epochs(&w, EPOCHS);
    EXPECT(ompx_mpi_counter("vci_eager_messages") - before < 2.5 * EPOCHS);
  }
  close_window(&w);
}

// Ranks 0 and 1 guard a variable of their process, with no MPI call inside. The
// target and its neighbour compete through the node's memory.
static void lock_guards_other_things(Place me) {
  static atomic_int inside;
  Window w = open_window(CREATE, sizeof(int), WORLD);
  for (int epoch = 0; epoch < EPOCHS; ++epoch) {
    if (me.rank != 0 && epoch % 20 == 0)
      usleep(2000);
    int count;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, w.win);
    EXPECT_EQUAL(++inside, 1);
    MPI_Get(&count, 1, MPI_INT, TARGET, 0, 1, MPI_INT, w.win);
    MPI_Win_flush(TARGET, w.win);
    ++count;
    MPI_Put(&count, 1, MPI_INT, TARGET, 0, 1, MPI_INT, w.win);
    --inside;
    MPI_Win_unlock(TARGET, w.win);
  }
  MPI_Barrier(WORLD);
  EXPECT(me.rank != TARGET || *(int *)w.base == RANKS * EPOCHS);
  close_window(&w);
}

// Rank 0 stays outside MPI until rank 1 has had the lock.
static void origin_may_leave_mpi(Place me) {
  static atomic_int step;
  Window w = open_window(CREATE, sizeof(int), WORLD);
  if (me.rank < 2) {
    while (step != me.rank)
      usleep(100);
    put_in_epochs(&w, 100);
    for (++step; step != 2;)
      usleep(100);
  }
  close_window(&w);
}

static void type_of_lock_may_change(Place me) {
  Window w = open_window(CREATE, sizeof(int), WORLD);
  if (me.rank == 0)
    put_in_epochs(&w, 100);
  else
    MPI_Barrier(WORLD);
  MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, w.win);
  if (me.rank == 0)
    MPI_Barrier(WORLD);
  MPI_Barrier(WORLD); // all hold it
  MPI_Win_unlock(TARGET, w.win);
  close_window(&w);
}

static void job_may_end_first(Place me) {
  Window w = open_window(ALLOCATE, sizeof(int), WORLD);
  if (me.rank == 0)
    put_in_epochs(&w, 100);
}

SCENARIOS(loop_needs_no_requests, lock_guards_other_things,
          origin_may_leave_mpi, type_of_lock_may_change, job_may_end_first)
