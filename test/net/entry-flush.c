// MPICH may still hold a process's part of the gathering at a region's entry,
// so it gets further turns before the program, which may only compute, goes on.
// RUN: %mpicc -DCOUNTING_LIBRARY -std=c2x -shared -fPIC -Wl,--no-as-needed %s -o %t.so
// RUN: %weftcc %s -o %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts "2x1 3x2" env LD_PRELOAD=%t.so %t

#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>

#ifdef COUNTING_LIBRARY

_Atomic int turns_since_test;

// Weft finds the MPI library by the first name, and the rest in what this
// links. NOLINTBEGIN(readability-identifier-naming)
int MPIR_Dup_fn(MPI_Comm, int, void *, void *, void *, int *) { return 0; }

static void *in_mpich(const char *name) {
  return dlsym(dlopen("libmpi.so.12", RTLD_LAZY | RTLD_NOLOAD), name);
}
int PMPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
  turns_since_test = 0;
  __typeof__(&PMPI_Test) const test = in_mpich("PMPI_Test");
  return test(request, flag, status);
}
int PMPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag,
                MPI_Status *status) {
  ++turns_since_test;
  __typeof__(&PMPI_Iprobe) const probe = in_mpich("PMPI_Iprobe");
  return probe(source, tag, comm, flag, status);
}
// NOLINTEND(readability-identifier-naming)

#else

#include "scenarios.h"

static void library_has_had_turns(Place me) {
  (void)me;
  EXPECT(*(_Atomic int *)dlsym(RTLD_DEFAULT, "turns_since_test") >= 32);
}

SCENARIOS(library_has_had_turns)

#endif
