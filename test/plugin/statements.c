// A region with the clause is one statement, wherever it stands, and brings no
// warning in any version of C.
// RUN: for std in c89 gnu89 c99 c11 c17 c23; do \
// RUN:   %plugincc %strict -Wno-comment -std=$std -fsyntax-only %s || exit; done
// RUN: %plugincxx %strict -xc++ -std=c++98 -fsyntax-only %s
// RUN: %plugincc %strict -fopenmp-version=40 -fsyntax-only %s
// RUN: %plugincc -fprofile-instr-generate -fcoverage-mapping -g -c %s -o %t.o
// RUN: %plugincc %strict -O2 %s %mock -o %t
// RUN: env OMP_NUM_THREADS=2 %run %t | FileCheck --match-full-lines %s

#include <mpi.h>
#include <stdio.h>

static void say(const char *text) {
#pragma omp master
  puts(text);
}

static void branch(MPI_Comm comm, int first) {
  if (first)
#pragma omp parallel mpi(comm)
    say("then");
  else
#pragma omp parallel mpi
    say("else");

  if (first)
#pragma omp parallel mpi
    if (!first)
      say("never");
}

static void jump(MPI_Comm comm) {
  int i, j;
  for (i = 0;; i++) {
    if (i == 0)
      continue;
    switch (i) {
    case 1:
#pragma omp parallel mpi(comm) private(j)
      for (j = 0; j < 3; j++) {
        if (j == 0)
          continue;
        say("case");
        break;
      }
      break;
    default:
      goto last;
    }
  }
last:
#pragma omp parallel mpi(comm)
  say("label");
}

static void nest(MPI_Comm comm) {
  int i;
#pragma omp parallel num_threads(1) default(none) shared(comm)
#pragma omp parallel mpi(comm) default(none)
#pragma omp parallel mpi(MPI_COMM_WORLD) if (0) default(none)
  say("nested");

#pragma omp single
#pragma omp task default(none) firstprivate(comm)
#pragma omp parallel mpi(uniform : comm)
#pragma omp single
  puts("task");

#pragma omp for
  for (i = 0; i < 1; i++)
#pragma omp parallel mpi(comm)
    say("loop");
}

int main(void) {
  branch(MPI_COMM_SELF, 1);
  // CHECK:      self 2 {{.*}}
  // CHECK-NEXT: then
  // CHECK-NEXT: world 2 {{.*}}
  branch(MPI_COMM_SELF, 0);
  // CHECK-NEXT: world 2 {{.*}}
  // CHECK-NEXT: else
  jump(MPI_COMM_SELF);
  // CHECK-NEXT: self 2 {{.*}}
  // CHECK-NEXT: case
  // CHECK-NEXT: self 2 {{.*}}
  // CHECK-NEXT: label
  nest(MPI_COMM_SELF);
  // CHECK-NEXT: plain 1
  // CHECK-NEXT: self 2 {{.*}}
  // CHECK-DAG:  world 1 {{.*}}
  // CHECK-DAG:  world 1 {{.*}}
  // CHECK-DAG:  nested
  // CHECK-DAG:  nested
  // CHECK-NEXT: uniform self 2 {{.*}}
  // CHECK-NEXT: task
  // CHECK-NEXT: self 2 {{.*}}
  // CHECK-NEXT: loop
  // CHECK-NEXT: end
  return 0;
}
