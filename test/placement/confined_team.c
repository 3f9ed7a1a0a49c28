// A team that its launcher has bound to one core is told so, once.
//
// REQUIRES: two-cpus
// RUN: %weftcc %s -o %t
// RUN: export OMP_NUM_THREADS=2
// RUN: %mpiexec -n 2 -bind-to core %t 2>&1 | FileCheck %s --check-prefixes=WARNS,CHECK
// RUN: %mpiexec -n 2 -bind-to none %t 2>&1 | FileCheck %s
// RUN: %weftrun -n 2 -t 2 %t 2>&1 | FileCheck %s
// RUN: env OMP_PROC_BIND=true %run %t 2>&1 | FileCheck %s
// RUN: env OMP_NUM_THREADS=1 %mpiexec -n 2 -bind-to core %t 2>&1 | FileCheck %s
// WARNS: weft: warning: all 2 threads of process 0 are bound to one core
// WARNS-SAME: 'weftrun -n 2 -t 2', or give mpiexec '-bind-to core:2'
// CHECK-NOT: warning
// CHECK: finished
// CHECK-NOT: warning

#include <mpi.h>
#include <omp.h>
#include <stdio.h>

int main(void) {
  MPI_Init(NULL, NULL);
  const int threads = omp_get_max_threads();
  for (int region = 0; region < 2; ++region) {
#pragma omp parallel mpi num_threads(threads == 1 ? 1 : threads + region)
    MPI_Barrier(MPI_COMM_WORLD);
  }
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    fputs("finished\n", stderr);
  return MPI_Finalize();
}
