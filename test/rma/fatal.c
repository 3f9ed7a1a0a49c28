// By default, misuse of a window ends the job and names the cause.
// RUN: %weftcc %s -o %t
// RUN: not %weftrun -n 1 -t 2 %t range 2>&1 | FileCheck %s --check-prefix=RANGE
// RUN: not %weftrun -n 1 -t 2 %t other 2>&1 | FileCheck %s --check-prefix=OTHER
// RUN: not %weftrun -n 1 -t 2 %t freed 2>&1 | FileCheck %s --check-prefix=FREED
// RUN: not %weftrun -n 1 -t 2 %t after 2>&1 | FileCheck %s --check-prefix=AFTER
// RANGE: weft: rank 1: MPI_Put: bytes 16..19 are outside the 16 bytes that rank 0 has in the window (displacement 4 in units of 4)
// OTHER: weft: rank 1: MPI_Win_fence: window {{.*}} belongs to its rank 0, which is another thread
// FREED: weft: rank {{.}}: MPI_Win_fence: {{.*}} is not a window, or has been freed
// AFTER: weft: {{.*}}MPI_Win_free: {{.*}}outside

#include "Inputs/windows.h"

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Win windows[2];
  int cells[2][4];
#pragma omp parallel mpi
  {
    const int rank = world_rank();
    MPI_Win_create(cells[rank], sizeof cells[rank], sizeof(int), MPI_INFO_NULL,
                   MPI_COMM_WORLD, &windows[rank]);
    MPI_Win win = windows[rank];
    MPI_Win_fence(0, win);
    if (strcmp(argv[1], "range") == 0)
      MPI_Put(&rank, 1, MPI_INT, 0, 3 + rank, 1, MPI_INT, win);
    if (strcmp(argv[1], "freed") == 0)
      MPI_Win_free(&windows[rank]);
    MPI_Win_fence(0, strcmp(argv[1], "other") == 0 ? windows[0] : win);
  }
  MPI_Win_free(&windows[0]);
  return finish_job();
}
