// Each way to write the clause marks the right team, in C and in C++.
// RUN: %plugincc %strict -O2 %s %mock -o %t
// RUN: env OMP_NUM_THREADS=2 %run %t | FileCheck --match-full-lines %s
// RUN: %plugincxx %strict -xc++ -g %s %mock -o %t
// RUN: env OMP_NUM_THREADS=2 %run %t | FileCheck --match-full-lines %s

// Preprocessed output means the same, also where the driver makes it.
// RUN: %plugincc -E %s -o %t.i && FileCheck --check-prefix=KEPT %s < %t.i
// KEPT: #pragma omp parallel mpi(uniform : comm)
// RUN: %plugincc %t.i %mock -o %t
// RUN: env OMP_NUM_THREADS=2 %run %t | FileCheck --match-full-lines %s
// RUN: mkdir -p %t.temps && %plugincc -O2 -save-temps=obj %s %mock -o %t.temps/a
// RUN: env OMP_NUM_THREADS=2 %run %t.temps/a | FileCheck --match-full-lines %s

#include <mpi.h>
#include <stdio.h>

#define CLAUSES(parent) num_threads(3) mpi(parent)
#define PRAGMA(text) _Pragma(#text)
#define ON_RANKS(parent, statement) PRAGMA(omp parallel mpi(parent)) statement
#define TWICE(statement) statement statement

// The optimizer may delete a region that does nothing, but not one with the
// clause.
static void nothing(void) {}
static void work(void) { fflush(stdout); }

int main(void) {
  MPI_Comm comm = MPI_COMM_SELF, mpi = comm, uniform = comm;
  int n = 4, *zero = NULL, total = 0;
  puts("start"); // CHECK: start

  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
#pragma omp parallel mpi
  nothing();
  // CHECK-NEXT: plain 2
#pragma omp parallel
  work();
  // CHECK-NEXT: self 2 forms.c:[[@LINE+1]]
#pragma omp parallel mpi(MPI_COMM_SELF)
  nothing();
  // CHECK-NEXT: uniform self 2 forms.c:[[@LINE+1]]
#pragma omp parallel mpi(uniform : comm)
  nothing();
  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
#pragma omp mpi
  nothing();
  // CHECK-NEXT: self 3 forms.c:[[@LINE+1]]
#pragma omp mpi(comm) num_threads(3)
  nothing();
  // CHECK-NEXT: world 3 forms.c:[[@LINE+1]]
#pragma omp parallel num_threads(3) mpi shared(n)
  nothing();
  // CHECK-NEXT: world 3 forms.c:[[@LINE+1]]
#pragma omp parallel num_threads(3), mpi, shared(n)
  nothing();
  // CHECK-NEXT: world 3 forms.c:[[@LINE+1]]
#pragma omp parallel mpi, num_threads(3)
  nothing();
  // CHECK-NEXT: self 3 forms.c:[[@LINE+1]]
#pragma omp parallel num_threads(3), mpi(comm)
  nothing();
  // CHECK-NEXT: self 2 forms.c:[[@LINE+1]]
#pragma omp parallel default(none) mpi(comm) proc_bind(spread)
  nothing();
  // CHECK-NEXT: world 1 forms.c:[[@LINE+1]]
#pragma omp parallel mpi if (0)
  nothing();
  // CHECK-NEXT: world 1 forms.c:[[@LINE+1]]
#pragma omp parallel if (parallel : n < 0), mpi, shared(n)
  nothing();
  // CHECK-NEXT: self 2 forms.c:[[@LINE+1]]
#pragma omp parallel if (&n != zero) mpi(comm)
  nothing();
  // CHECK-NEXT: self 2 forms.c:[[@LINE+1]]
#pragma omp parallel mpi(n ? comm : MPI_COMM_WORLD)
  nothing();
  // CHECK-NEXT: uniform world 2 forms.c:[[@LINE+1]]
#pragma omp parallel mpi(uniform : !n ? comm : MPI_COMM_WORLD)
  nothing();
  // CHECK-NEXT: self 2 forms.c:[[@LINE+1]]
#pragma omp parallel private(mpi) mpi(mpi)
  nothing();
  // CHECK-NEXT: self 2 forms.c:[[@LINE+1]]
#pragma omp parallel mpi(uniform)
  nothing();
  // CHECK-NEXT: uniform self 2 forms.c:[[@LINE+1]]
#pragma omp parallel mpi(uniform : uniform)
  nothing();
  // CHECK-NEXT: plain 2
#pragma omp parallel private(mpi)
  work();
  // CHECK-NEXT: self 3 forms.c:[[@LINE+1]]
#pragma omp parallel CLAUSES(comm)
  nothing();

  // clang-format off
  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
  _Pragma("omp parallel mpi") nothing();
  // CHECK-NEXT: self 2 forms.c:[[@LINE+1]]
  ON_RANKS(comm, nothing();)
  // CHECK-COUNT-2: world 2 forms.c:[[@LINE+1]]
  TWICE(_Pragma("omp mpi") nothing();)
  // clang-format on

  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
#pragma omp parallel for mpi reduction(+ : total)
  for (int i = 0; i < 4; i++)
    total += i;
  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
#pragma omp mpi for reduction(+ : total)
  for (int i = 0; i < 4; i++)
    total += i;
  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
#pragma omp parallel mpi for reduction(+ : total)
  for (int i = 0; i < 4; i++)
    total += i;
  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
#pragma omp parallel for simd mpi if (simd : n) reduction(+ : total)
  for (int i = 0; i < 4; i++)
    total += i;
  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
#pragma omp parallel loop mpi reduction(+ : total)
  for (int i = 0; i < 4; i++)
    total += i;
  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
#pragma omp parallel master taskloop mpi reduction(+ : total)
  for (int i = 0; i < 4; i++)
    total += i;
  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
#pragma omp parallel masked taskloop simd mpi reduction(+ : total)
  for (int i = 0; i < 4; i++)
    total += i;
  // CHECK-NEXT: self 2 forms.c:[[@LINE+1]]
#pragma omp parallel sections mpi(comm)
  {
    total++;
#pragma omp section
    nothing();
  }
  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
#pragma omp parallel master mpi
  total++;
  // CHECK-NEXT: world 2 forms.c:[[@LINE+1]]
#pragma omp parallel masked mpi filter(1)
  total++;
  printf("total %d\n", total);
  // CHECK-NEXT: total 45
  // CHECK-NEXT: end
}
