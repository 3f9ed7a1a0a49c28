// A program that never calls MPI runs once, with all its OpenMP threads. One
// that has no thread ranks is told so, if weftrun was asked for them.
// RUN: %weftcc --ranks-as-threads %s -o %t
// RUN: env OMP_NUM_THREADS=3 %run %t | FileCheck %s --check-prefix=ONCE
// RUN: %weftrun -t 3 %t | FileCheck %s --check-prefix=ONCE
// ONCE:     a team of 3
// ONCE-NOT: team

// RUN: %mpicc -DWITH_MPI %s -o %t.plain && %weftcc -DWITH_MPI %s -o %t.weft
// RUN: %weftrun -n 2 -t 4 %t.plain 2>&1 | FileCheck %s --check-prefix=NOTE
// RUN: %weftrun -n 2 -t 4 %t.weft 2>&1 | FileCheck %s --check-prefix=NOTE
// NOTE:     one rank for each process, not 4{{.*}}--ranks-as-threads
// NOTE-NOT: one rank
// RUN: %weftrun -n 2 -t 1 %t.weft 2>&1 | count 0
// RUN: %weftrun --ranks-as-threads -t 2 %t.weft 2>&1 | not grep 'one rank'

#ifdef WITH_MPI
#include <mpi.h>
int main(void) { return MPI_Init(0, 0) || MPI_Finalize(); }
#else
#include <stdio.h>
int main(void) {
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  ++threads;
  printf("a team of %d\n", threads);
}
#endif
