// A rank's stack follows ulimit -s, whatever OMP_STACKSIZE says.
// RUN: %weftcc --ranks-as-threads %s -o %t
// RUN: ulimit -S -s 100000; env OMP_STACKSIZE=1M %weftrun -n 1 -t 3 %t 95 | sort | FileCheck %s
// RUN: ulimit -S -s hard; %weftrun -n 1 -t 3 %t 95 | sort | FileCheck %s

// CHECK:      rank 0: 95 MiB deep
// CHECK-NEXT: rank 1: 95 MiB deep
// CHECK-NEXT: rank 2: 95 MiB deep

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int descend(int megabytes) {
  volatile char frame[1 << 20];
  for (size_t i = 0; i < sizeof frame; i += 4096)
    frame[i] = 1;
  return megabytes == 1 ? 1 : descend(megabytes - 1) + frame[0];
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  printf("rank %d: %d MiB deep\n", rank, descend(atoi(argv[1])));
  MPI_Finalize();
}
