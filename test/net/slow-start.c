// A job is not ended because one of its processes is slow to start.
// RUN: %weftcc %s -o %t
// RUN: %mpicc -DSLOW_LIBRARY -shared -fPIC -Wl,--no-as-needed %s -o %t.so
// RUN: %weftrun -n 1 -t 1 %t : -n 1 -t 1 env LD_PRELOAD=%t.so %t | FileCheck %s
// CHECK: done on 2 ranks

#ifdef SLOW_LIBRARY

#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

// Weft finds the MPI library by this name, and the rest in what this one links.
// NOLINTNEXTLINE(readability-identifier-naming)
int MPIR_Dup_fn(void) { return 0; }

// NOLINTNEXTLINE(readability-identifier-naming)
int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  __typeof__(&PMPI_Init_thread) start =
      dlsym(dlopen("libmpi.so.12", RTLD_LAZY), "PMPI_Init_thread");
  const int code = start(argc, argv, required, provided);
  sleep(13);
  return code;
}

#else

#include "scenarios.h"

static void meet(Place me) {
  MPI_Allreduce(MPI_IN_PLACE, &me.rank, 1, MPI_INT, MPI_SUM, WORLD);
  EXPECT_EQUAL(me.rank, 1);
}

SCENARIOS(meet)

#endif
