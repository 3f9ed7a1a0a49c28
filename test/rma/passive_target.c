// Locks exclude, do not starve, and need no help from the target.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x4 2x2 4x1" %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts "2x2" %t

#include "Inputs/windows.h"

enum { ROUNDS = 40 };
enum Cell { COUNTER, COPY, STOP, IDLE, TOKEN, CELLS };

static int get(Window *w, int target, enum Cell cell) {
  int value;
  MPI_Get(&value, 1, MPI_INT, target, w->start[target] + cell * sizeof(int), 1,
          MPI_INT, w->win);
  MPI_Win_flush(target, w->win);
  return value;
}

static void put(Window *w, int target, enum Cell cell, int value) {
  MPI_Accumulate(&value, 1, MPI_INT, target,
                 w->start[target] + cell * sizeof(int), 1, MPI_INT, MPI_REPLACE,
                 w->win);
  MPI_Win_flush(target, w->win);
}

/* MPI allows polling a cell while it is updated, which C calls a race. */
__attribute__((no_sanitize("thread"), noinline)) static int
peek(const Window *w, enum Cell cell) {
  return ((volatile int *)w->base)[cell];
}

static void exclusion(Window *w) {
  for (int round = 0; round < ROUNDS; round++) {
    const int target = round % RANKS;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, w->win);
    const int next = get(w, target, COUNTER) + 1;
    put(w, target, COUNTER, next);
    put(w, target, COPY, next);
    MPI_Win_unlock(target, w->win);
    MPI_Win_lock_all(0, w->win);
    EXPECT(get(w, target, COUNTER) == get(w, target, COPY));
    MPI_Win_unlock_all(w->win);
  }
  MPI_Barrier(w->comm);
  MPI_Win_lock(MPI_LOCK_SHARED, w->right, MPI_MODE_NOCHECK, w->win);
  EXPECT(get(w, w->right, COUNTER) == ROUNDS);
  MPI_Win_unlock(w->right, w->win);
  MPI_Barrier(w->comm);
}

/* The readers go on until the writer has had its turn. */
static void no_starvation(Window *w) {
  const int writer = w->rank == 2;
  for (int stop = 0; !stop;) {
    MPI_Win_lock(writer ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, w->win);
    if (writer)
      put(w, 0, STOP, 1);
    stop = get(w, 0, STOP);
    MPI_Win_unlock(0, w->win);
  }
  MPI_Barrier(w->comm);
}

/* No other rank calls MPI until rank 1 has been in and out of its window. */
static void idle_targets(Window *w) {
  for (int target = 0; target < RANKS && w->rank == 1; target++) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, w->win);
    EXPECT(get(w, target, COUNTER) == ROUNDS);
    put(w, target, IDLE, 1);
    MPI_Win_unlock(target, w->win);
  }
  while (peek(w, IDLE) == 0)
    ;
  MPI_Barrier(w->comm);
}

/* A token goes round, and each rank polls for it in another way. */
static void polling(Window *w) {
  MPI_Win_lock_all(0, w->win);
  const MPI_Aint token = w->start[w->rank] + TOKEN * sizeof(int);
  for (int turn = w->rank; turn < ROUNDS; turn += RANKS) {
    for (int seen = -1; seen != turn;) {
      if (w->rank % 2 == 0) {
        MPI_Win_sync(w->win);
        seen = peek(w, TOKEN);
      } else {
        MPI_Fetch_and_op(NULL, &seen, MPI_INT, w->rank, token, MPI_NO_OP,
                         w->win);
        MPI_Win_flush_local_all(w->win);
      }
    }
    put(w, w->right, TOKEN, turn + 1);
  }
  MPI_Win_unlock_all(w->win);
}

static void test(Window *w) {
  exclusion(w);
  no_starvation(w);
  idle_targets(w);
  polling(w);
}

int main(void) { return run_on_each_flavor(test, CELLS * sizeof(int)); }
