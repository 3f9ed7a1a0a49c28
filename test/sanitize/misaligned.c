// UndefinedBehaviorSanitizer sees the bridge store through a misaligned
// pointer.
// REQUIRES: sanitize-undefined
// RUN: %weftcc -g %s -o %t
// RUN: %run %t 2>&1 | FileCheck %s
// RUN: not %run %t misaligned 2>&1 | FileCheck --check-prefix=MISALIGNED %s

#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int sizes[2] = {0};
  char *place = (char *)sizes + (argc > 1);
#pragma omp parallel mpi num_threads(1)
  MPI_Comm_size(MPI_COMM_WORLD, (int *)place);
  MPI_Finalize();
  printf("size %d\n", sizes[0]);
}

// CHECK-NOT: runtime error
// CHECK: size 1
// MISALIGNED: mpi-bridge/{{.*}} runtime error: {{.*}}misaligned address
