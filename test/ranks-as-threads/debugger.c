// One breakpoint stops every rank, and the debugger shows that rank's
// variables.
// REQUIRES: gdb
// RUN: %weftcc --ranks-as-threads -g %s -o %t
// RUN: env OMP_NUM_THREADS=3 %run gdb -batch -nx -iex 'set auto-load off' \
// RUN:   -ex 'dprintf visit, "saw rank %%d\n", rank' -ex run %t | grep ^saw | sort | FileCheck %s

// CHECK:      saw rank 0
// CHECK-NEXT: saw rank 1
// CHECK-NEXT: saw rank 2

#include <mpi.h>

int rank = -1;

static void visit(void) {}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  visit();
  MPI_Finalize();
}
