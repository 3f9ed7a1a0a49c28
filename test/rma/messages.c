// Which epochs and operations need messages, on one node and between nodes.
// RUN: %weftcc %s -o %t
// RUN: env WEFT_STATS=json:/dev/null %in_layouts "2x2" %t
// RUN: env WEFT_STATS=json:/dev/null MPIR_CVAR_NOLOCAL=1 %in_layouts "2x2" %t

#include "Inputs/windows.h"

static long long messages(void) {
  if (getenv("MPIR_CVAR_NOLOCAL") == NULL)
    return ompx_mpi_counter("inline_messages") +
           ompx_mpi_counter("eager_messages") +
           ompx_mpi_counter("direct_messages");
  return ompx_mpi_counter("vci_eager_messages") +
         ompx_mpi_counter("vci_direct_messages");
}

static void test(Window *w) {
  const int far = getenv("MPIR_CVAR_NOLOCAL") != NULL;
  const int target = (w->rank + 2) % RANKS, one = 1;
  int before;
  MPI_Barrier(w->comm);
  const long long at_start = messages();

  MPI_Win_lock_all(0, w->win);
  MPI_Win_flush_all(w->win);
  MPI_Win_unlock_all(w->win);
  EXPECT_EQUAL(messages() - at_start, 0);

  /* Two operations, but no lock; the other target gets nothing. */
  MPI_Win_lock_all(0, w->win);
  MPI_Put(&one, 1, MPI_INT, target, sizeof(int), 1, MPI_INT, w->win);
  MPI_Fetch_and_op(&one, &before, MPI_INT, target, 0, MPI_SUM, w->win);
  MPI_Win_unlock_all(w->win);
  const long long sent = messages() - at_start;
  if (far)
    EXPECT_EQUAL(sent, 2);
  else if (w->flavor == ALLOCATE)
    EXPECT_EQUAL(sent, 0);

  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, w->win);
  MPI_Win_unlock(target, w->win);
  EXPECT_EQUAL(messages() - at_start > sent, far);
  EXPECT_EQUAL(before, 0);
}

/* One rank is the origin, so that it counts no replies to another. */
static void each_flavor(Place me) {
  for (int flavor = CREATE; flavor <= ALLOCATE; flavor++) {
    Window w = open_window(flavor, 2 * sizeof(int), WORLD);
    if (me.rank == 0)
      test(&w);
    else
      MPI_Barrier(WORLD);
    close_window(&w);
  }
}

SCENARIOS(each_flavor)
