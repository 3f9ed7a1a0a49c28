// AddressSanitizer sees the bridge read past the end of a send buffer.
// REQUIRES: sanitize-address
// RUN: %weftcc -g %s -o %t
// RUN: %run %t 2>&1 | FileCheck %s
// RUN: not %run %t overflow 2>&1 | FileCheck --check-prefix=OVERFLOW %s

#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int count = argc > 1 ? 5 : 4, out[4] = {1, 2, 3, 4}, in[5] = {0};
#pragma omp parallel mpi num_threads(1)
  MPI_Sendrecv(out, count, MPI_INT, 0, 0, in, count, MPI_INT, 0, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
  printf("received %d\n", in[3]);
}

// CHECK-NOT: Sanitizer
// CHECK: received 4
// OVERFLOW: AddressSanitizer: stack-buffer-overflow
// OVERFLOW: mpi-bridge/
