// MPI_Win_lock_all excludes exclusive locks on every target from the moment it
// returns, whichever kind a window sees first.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x4 2x2" %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts "2x2 4x1" %t

#include "Inputs/windows.h"

static void lock(const Window *w, int exclusive, int target) {
  if (exclusive)
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, w->win);
  else
    MPI_Win_lock_all(0, w->win);
}

static void unlock(const Window *w, int exclusive, int target) {
  if (exclusive)
    MPI_Win_unlock(target, w->win);
  else
    MPI_Win_unlock_all(w->win);
}

/* The reader locks when the writer has done so, long before that writes. */
static void read_after_write(const Window *w, int writer, int reader,
                             int target, int writer_is_exclusive, int value) {
  if (w->rank == writer) {
    lock(w, writer_is_exclusive, target);
    MPI_Send(NULL, 0, MPI_INT, reader, 0, w->comm);
    usleep(5000);
    MPI_Put(&value, 1, MPI_INT, target, 0, 1, MPI_INT, w->win);
    unlock(w, writer_is_exclusive, target);
  } else if (w->rank == reader) {
    int found = 0;
    MPI_Recv(NULL, 0, MPI_INT, writer, 0, w->comm, NO_STATUS);
    lock(w, !writer_is_exclusive, target);
    MPI_Get(&found, 1, MPI_INT, target, 0, 1, MPI_INT, w->win);
    unlock(w, !writer_is_exclusive, target);
    EXPECT(found == value);
  }
  MPI_Barrier(w->comm);
}

static void locks_keep_the_order_of_messages(Place me) {
  (void)me;
  for (int first = 0; first < 2; ++first)
    for (int writer = 0; writer < RANKS; ++writer)
      for (int step = 1; step < RANKS; ++step) {
        Window w = open_window(CREATE, sizeof(int), WORLD);
        for (int round = 0; round < 3; ++round)
          read_after_write(&w, writer, (writer + step) % RANKS,
                           (writer + 2) % RANKS, (first + round) % 2,
                           round + 1);
        close_window(&w);
      }
}

/* Two ranks lock all while the others lock different targets exclusively. */
static void both_kinds_at_once(Place me) {
  Window w = open_window(CREATE, sizeof(int), WORLD);
  for (int round = 0; round < 300; ++round) {
    lock(&w, me.rank % 2, me.rank ^ 2);
    unlock(&w, me.rank % 2, me.rank ^ 2);
  }
  close_window(&w);
}

SCENARIOS(locks_keep_the_order_of_messages, both_kinds_at_once)
