// The baseline that other tests compare with holds nothing of Weft.
// RUN: %mpicc -fopenmp %s -o %t
// RUN: %mpiexec -n 2 %t | sort | FileCheck %s
// RUN: ldd %t | not grep -F %{build}/lib

#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Finalize();
  printf("rank %d done\n", rank);
}

// CHECK: rank 0 done
// CHECK-NEXT: rank 1 done
