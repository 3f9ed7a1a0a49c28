// An origin that never flushes is held back instead of piling up operations.
// Its quarantine counts as resident memory.
// UNSUPPORTED: sanitize-address
// RUN: %weftcc -O2 %s -o %t
// RUN: %in_layouts "2x2" %t

#include "Inputs/windows.h"

#include <sys/resource.h>

enum { OPERATIONS = 4000000 };

static long peak_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

static void flood(const Window *w, long operations) {
  static const long one = 1;
  long ignored;
  for (long i = 0; i < operations && w->rank == 0; i++)
    MPI_Accumulate(&one, 1, MPI_LONG, 3, 0, 1, MPI_LONG, MPI_SUM, w->win);
  for (long i = 0; i < operations / 8 && w->rank == 0; i++)
    MPI_Get(&ignored, 1, MPI_LONG, 2, 0, 1, MPI_LONG, w->win);
  settle(w);
}

int main(void) {
  MPI_Init(NULL, NULL);
#pragma omp parallel mpi
  {
    Window w = open_window(CREATE, sizeof(long), MPI_COMM_WORLD);
    MPI_Win_lock_all(0, w.win);
    flood(&w, OPERATIONS / 20);
    const long warm = peak_kib();
    flood(&w, OPERATIONS);
    /* Keeping them all would take more than 200 MiB. What is under way takes
       up to 22 MiB at the target, however many there are. */
    EXPECT(peak_kib() - warm < 48 * 1024);
    EXPECT(w.rank != 3 || *(long *)w.base == OPERATIONS + OPERATIONS / 20);
    MPI_Win_unlock_all(w.win);
    close_window(&w);
    report_rank_done();
  }
  return finish_job();
}
