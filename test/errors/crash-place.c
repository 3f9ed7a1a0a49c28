// A crash is reported with its file and line, also from a thread that never
// calls MPI and from inside the C library.
// UNSUPPORTED: sanitize-address, sanitize-thread, sanitize-undefined
// RUN: %mpicc -g %s -o %t.plain && %weftcc -g -DCLAUSE %s -o %t.clause
// RUN: not %weftexec -n 3 %t.plain store 2>&1 | FileCheck %s --check-prefix=STORE
// RUN: not %weftexec -processes -n 2 %t.plain thread 2>&1 | FileCheck %s --check-prefix=STORE
// RUN: not %weftexec -n 3 %t.plain thread 2>&1 | FileCheck %s --check-prefix=STORE
// RUN: not %weftrun -t 2 %t.clause store 2>&1 | FileCheck %s --check-prefix=STORE
// RUN: not %weftexec -n 3 %t.plain abort 2>&1 | FileCheck %s --check-prefix=ABORT

#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void *store(void *address) {
  // STORE: weft: rank 1 {{.*}}SIGSEGV{{.*}} at crash-place.c:[[#@LINE+1]]
  *(volatile int *)address = 1;
  return NULL;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
#ifdef CLAUSE
#pragma omp parallel mpi
#endif
  {
    int rank;
    pthread_t thread;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1 && strcmp(argv[1], "store") == 0)
      store(NULL);
    if (rank == 1 && strcmp(argv[1], "thread") == 0)
      pthread_create(&thread, NULL, store, NULL), pthread_join(thread, NULL);
    // ABORT: weft: rank 1 {{.*}}SIGABRT{{.*}} at crash-place.c:[[#@LINE+2]]
    if (rank == 1)
      abort();
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
