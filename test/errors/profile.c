// WEFT_STATS=1 prints one screen for the whole job, with the calls that cost
// most and their lines.
// UNSUPPORTED: sanitize-address, sanitize-thread, sanitize-undefined
// RUN: %mpicc -g %s -o %t
// RUN: env WEFT_STATS=1 %weftrun --ranks-as-threads -n 2 -t 10 %t 2> %t.screen
// RUN: FileCheck %s < %t.screen && test $(wc -l < %t.screen) -le 24

// CHECK:      weft: seconds of each rank
// CHECK-NEXT: rank computing waiting
// CHECK-NEXT: {{^ *}}13 {{[0-9.]+ [0-9.]+$}}
// CHECK:      12 others
// CHECK:      weft: the costliest MPI calls
// CHECK-NEXT: seconds share calls function and place

#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 5; ++step) {
    if (rank == 13)
      usleep(500000);
    // CHECK-NEXT: % 100 MPI_Barrier at profile.c:[[#@LINE+1]]
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
