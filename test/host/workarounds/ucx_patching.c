// UCX spins while it patches the C library, unless Weft is loaded. Once the
// plain program no longer does, host/ucx_patching.cpp can go.
//
// UNSUPPORTED: sanitize-address, sanitize-thread, sanitize-undefined
// RUN: %mpicc %s -o %t.mpich -rdynamic && %weftcc %s -o %t.weft -rdynamic
// RUN: %run %t.mpich | FileCheck %s --check-prefix=PLAIN
// RUN: %run %t.weft | FileCheck %s --check-prefix=WEFT
// PLAIN: yields before main: {{[1-9][0-9]*}}; mmap is patched
// WEFT: yields before main: 0; mmap is patched

#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int yields;

int sched_yield(void) {
  ++yields;
  return 0;
}

// Compares the function's first bytes with those in its library's file.
static int is_patched(const char *name) {
  const char *code = dlsym(RTLD_DEFAULT, name);
  char original[4] = {0};
  Dl_info found;
  dladdr(code, &found);
  FILE *library = fopen(found.dli_fname, "rb");
  if (library == NULL)
    return 0;
  fseek(library, code - (const char *)found.dli_fbase, SEEK_SET);
  const size_t size = fread(original, 1, sizeof original, library);
  fclose(library);
  return memcmp(original, code, size) != 0;
}

int main(int argc, char **argv) {
  printf("yields before main: %d; mmap is %s\n", yields,
         is_patched("mmap") ? "patched" : "as it was");
  MPI_Init(&argc, &argv);
  return MPI_Finalize();
}
