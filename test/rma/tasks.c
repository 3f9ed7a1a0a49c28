// The tasks and inner teams of a rank use one window at once.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x4 2x2" %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts "2x2" %t

#include "Inputs/windows.h"

#include <omp.h>

enum { WORKERS = 24, LENGTH = 3000 };

static void work(Window *w, int worker) {
  const int target = worker % RANKS, one = 1;
  int sent[LENGTH], seen[LENGTH], ticket;
  for (int i = 0; i < LENGTH; i++)
    sent[i] = worker + i;
  const MPI_Aint own =
      w->start[target] + sizeof sent * (1 + w->rank * WORKERS + worker);
  MPI_Put(sent, LENGTH, MPI_INT, target, own, LENGTH, MPI_INT, w->win);
  MPI_Fetch_and_op(&one, &ticket, MPI_INT, target, w->start[target], MPI_SUM,
                   w->win);
  MPI_Win_flush(target, w->win);
  MPI_Request request;
  MPI_Rget(seen, LENGTH, MPI_INT, target, own, LENGTH, MPI_INT, w->win,
           &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT(memcmp(sent, seen, sizeof sent) == 0);
}

static void test(Window *w) {
  MPI_Win_lock_all(0, w->win);
#pragma omp taskloop grainsize(1)
  for (int worker = 0; worker < WORKERS; worker++)
    work(w, worker);
#pragma omp parallel for num_threads(3)
  for (int worker = 0; worker < WORKERS; worker++)
    work(w, worker);
  MPI_Win_unlock_all(w->win);
  MPI_Barrier(w->comm);

#pragma omp taskloop grainsize(1)
  for (int target = 0; target < RANKS; target++) {
    const int one = 1;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, w->win);
    MPI_Accumulate(&one, 1, MPI_INT, target, w->start[target], 1, MPI_INT,
                   MPI_SUM, w->win);
    MPI_Win_unlock(target, w->win);
  }
  MPI_Win_fence(0, w->win);
  EXPECT(*(int *)w->base == 2 * WORKERS + RANKS);
}

int main(void) {
  omp_set_max_active_levels(2);
  return run_on_each_flavor(test, (1 + RANKS * WORKERS) * sizeof(int[LENGTH]));
}
