// Each rank has its own copy of every library, linked or opened, whoever built
// it. A library may also start MPI in a constructor and end it at exit.
// RUN: %mpicc -shared -fPIC -DLIBRARY=linked %s -o %t.linked.so
// RUN: %weftcc -shared -fPIC -DLIBRARY=opened %s -o %t.opened.so
// RUN: %weftcc --ranks-as-threads %s %t.linked.so -o %t.recompiled
// RUN: %mpicc %s %t.linked.so -o %t.prebuilt
// RUN: %weftrun -n 2 -t 2 %t.recompiled %t.opened.so | sort | FileCheck %s
// RUN: %mpicc -shared -fPIC -DLIBRARY=opened %s -o %t.opened.so
// DEFINE: %{ranks} = %weftrun --ranks-as-threads
// RUN: %{ranks} -n 2 -t 2 %t.prebuilt %t.opened.so | sort | FileCheck %s
// RUN: printf '#!/bin/sh\nexec "$@" "$(echo %t.opened.so)"\n' > %t.sh && chmod +x %t.sh
// RUN: %{ranks} -n 1 -t 4 %t.sh %t.recompiled | sort | FileCheck %s
// RUN: %{ranks} -n 1 -t 128 %t.prebuilt %t.opened.so | grep -c '^\([0-9]*\): \1 \1 \1$' | grep -x 128

// CHECK:      0: 0 0 0
// CHECK-NEXT: 1: 1 1 1
// CHECK-NEXT: 2: 2 2 2
// CHECK-NEXT: 3: 3 3 3

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LIBRARY
static int rank;

static void stop(void) { MPI_Finalize(); }

__attribute__((constructor)) static void start(void) {
  int is_started;
  MPI_Initialized(&is_started);
  if (!is_started) {
    MPI_Init(NULL, NULL);
    atexit(stop);
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}

int LIBRARY(void) { return rank; }
#else
int linked(void);

int main(int argc, char **argv) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int (*opened)(void) = dlsym(dlopen(argv[1], RTLD_NOW), "opened");
  MPI_Barrier(MPI_COMM_WORLD);
  printf("%d: %d %d %s\n", rank, linked(), opened(), getenv("PMI_RANK"));
}
#endif
