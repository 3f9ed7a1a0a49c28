// No update is lost when near and far origins, arrays and single elements meet.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x4 2x2" %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts "2x2" %t

#include "Inputs/windows.h"

#include <stddef.h>

enum { ITEMS = 300, ROUNDS = 2000, GRANULE = 16384 };

static long add_by_swapping(Window *w, MPI_Aint at) {
  for (long expected = 0;;) {
    long found;
    const long desired = expected + 1;
    MPI_Compare_and_swap(&desired, &expected, &found, MPI_LONG, 0, at, w->win);
    MPI_Win_flush(0, w->win);
    if (found == expected)
      return found;
    expected = found;
  }
}

/* Single aligned words take atomic instructions, until rank 1's array changes
   the target to locks in the middle of it all. */
static void words(Window *w) {
  const struct Cells {
    double real;
    long swapped;
    int whole[2];
  } ones = {1, 1, {1, 1}};
  const MPI_Aint cells = w->start[0];
  const MPI_Aint whole = cells + offsetof(struct Cells, whole);
  MPI_Win_lock_all(0, w->win);
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Accumulate(&ones.real, 1, MPI_DOUBLE, 0, cells, 1, MPI_DOUBLE, MPI_SUM,
                   w->win);
    const int count = w->rank == 1 && round >= ROUNDS / 2 ? 2 : 1;
    MPI_Accumulate(ones.whole, count, MPI_INT, 0, whole, count, MPI_INT,
                   MPI_SUM, w->win);
    if (round % 200 == 0)
      add_by_swapping(w, cells + offsetof(struct Cells, swapped));
  }
  settle(w);
  struct Cells sums;
  MPI_Get(&sums, sizeof sums, MPI_BYTE, 0, cells, sizeof sums, MPI_BYTE,
          w->win);
  MPI_Win_unlock_all(w->win);
  EXPECT(sums.real == RANKS * ROUNDS && sums.swapped == RANKS * ROUNDS / 200);
  EXPECT(sums.whole[0] == RANKS * ROUNDS && sums.whole[1] == ROUNDS / 2);
}

static void test(Window *w) {
  words(w);
  long ones[ITEMS], tickets = 0, ticket;
  for (int i = 0; i < ITEMS; i++)
    ones[i] = 1;
  /* Unaligned, so that elements straddle cache lines and granules. */
  const MPI_Aint array = w->start[0] + GRANULE - 1021;
  const MPI_Aint counter = array + ITEMS * sizeof(long);
  MPI_Win_lock_all(0, w->win);
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Accumulate(ones, ITEMS, MPI_LONG, 0, array, ITEMS, MPI_LONG, MPI_SUM,
                   w->win);
    for (int i = round % 20; i < ITEMS; i += 20)
      MPI_Accumulate(ones, 1, MPI_LONG, 0, array + i * sizeof(long), 1,
                     MPI_LONG, MPI_SUM, w->win);
    if (round % 20 == 0) {
      MPI_Fetch_and_op(ones, &ticket, MPI_LONG, 0, counter, MPI_SUM, w->win);
      MPI_Win_flush_local(0, w->win);
      tickets += ticket + add_by_swapping(w, counter);
    }
  }
  settle(w);
  long sums[ITEMS];
  MPI_Get(sums, ITEMS, MPI_LONG, 0, array, ITEMS, MPI_LONG, w->win);
  MPI_Win_unlock_all(w->win);
  for (int i = 0; i < ITEMS; i++)
    EXPECT(sums[i] == RANKS * (ROUNDS + ROUNDS / 20));
  const long drawn = RANKS * 2 * (ROUNDS / 20);
  MPI_Allreduce(MPI_IN_PLACE, &tickets, 1, MPI_LONG, MPI_SUM, w->comm);
  EXPECT(tickets == drawn * (drawn - 1) / 2);
}

int main(void) {
  return run_on_each_flavor(test, GRANULE + ITEMS * sizeof(long));
}
