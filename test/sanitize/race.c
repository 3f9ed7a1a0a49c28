// A message orders what came before it. A write after the send is not ordered,
// and ThreadSanitizer says so.
// REQUIRES: sanitize-thread
// RUN: %weftcc -g %s -o %t
// RUN: %weftrun -n 1 -t 2 %t 2>&1 | FileCheck %s
// RUN: not %weftrun -n 1 -t 2 %t racy 2>&1 | FileCheck --check-prefix=RACY %s

#include <mpi.h>
#include <stdio.h>

static int shared;

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int racy = argc > 1, seen = 0;
#pragma omp parallel mpi
  {
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 && !racy)
      shared = 42;
    if (rank == 0)
      MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else
      MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0 && racy)
      shared = 42;
    if (rank == 1)
      seen = shared;
  }
  MPI_Finalize();
  printf("saw %d\n", seen);
}

// CHECK-NOT: ThreadSanitizer
// CHECK: saw 42
// RACY: ThreadSanitizer: data race
// RACY: Location is global 'shared'
