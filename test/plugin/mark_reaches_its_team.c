// No region inside an expression takes the mark or the size of the team, each
// expression is evaluated once, and no optimization removes the fork.
// RUN: for flags in -O0 -O2 "-O3 -fopenmp-version=45"; do \
// RUN:   %plugincc %strict $flags %s %mock -o %t && \
// RUN:   env OMP_NUM_THREADS=2 %run %t | FileCheck --match-full-lines %s || exit; done

#include <mpi.h>
#include <stdio.h>

static int forking(int value) {
#pragma omp parallel
  fflush(stdout);
  return value;
}

int main(void) {
  MPI_Comm comm = MPI_COMM_SELF;

#pragma omp parallel num_threads(3) mpi(forking(comm))
  {
  }
  // CHECK:      plain 2
  // CHECK-NEXT: self 3 {{.*}}

#pragma omp parallel mpi num_threads(forking(3))
  {
  }
  // CHECK-NEXT: plain 2
  // CHECK-NEXT: world 3 {{.*}}

#pragma omp parallel mpi if (forking(0))
  {
  }
  // CHECK-NEXT: plain 2
  // CHECK-NEXT: world 1 {{.*}}

#pragma omp parallel for mpi schedule(dynamic, forking(1))
  for (int i = 0; i < 4; i++) {
  }
  // CHECK-NEXT: plain 2
  // CHECK-NEXT: world 2 {{.*}}

#pragma omp parallel for simd mpi if (1) schedule(static, forking(1))
  for (int i = 0; i < 4; i++) {
  }
  // CHECK-NEXT: plain 2
  // CHECK-NEXT: world 2 {{.*}}

#pragma omp parallel master taskloop simd if (forking(1)) mpi(comm)            \
    grainsize(forking(1))
  for (int i = 0; i < 4; i++) {
  }
  // CHECK-NEXT: plain 2
  // CHECK-NEXT: plain 2
  // CHECK-NEXT: self 2 {{.*}}

#pragma omp parallel master taskloop if (1) mpi(comm) default(none)
  for (int i = 0; i < 4; i++) {
  }
  // CHECK-NEXT: self 2 {{.*}}

#pragma omp parallel for mpi
  for (int i = 0; i < 0; i++) {
  }
  // CHECK-NEXT: world 2 {{.*}}

#pragma omp parallel for simd mpi
  for (int i = 0; i < 0; i++) {
  }
  // CHECK-NEXT: world 2 {{.*}}

  forking(0);
  // CHECK-NEXT: plain 2
  // CHECK-NEXT: end
}
