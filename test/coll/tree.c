// The tree follows the machine. An operator that writes brackets shows it.
// RUN: %weftcc %s -o %t
// DEFINE: %{on} = env OMP_NUM_THREADS=12 HWLOC_SYNTHETIC
// RUN: %{on}='package:2 core:64 pu:1' %run %t | FileCheck %s --check-prefix=PACKAGES
// RUN: %{on}='package:2 l3:3 core:8 pu:1' %run %t | FileCheck %s --check-prefix=CACHES
// RUN: %{on}='package:1 core:128 pu:1' %run %t | FileCheck %s --check-prefix=FLAT

// Threads a to f share a package, and with three caches each pair shares one.
// PACKAGES-COUNT-3: ((((ab)c)((de)f))(gh))
// CACHES-COUNT-3:   ((((ab)(cd))(ef))(gh))
// FLAT-COUNT-3:     (((ab)(cd))((ef)(gh)))

#include <mpi.h>
#include <stdio.h>
#include <string.h>

typedef char Text[64];

static void bracket(void *in, void *inout, int *count, MPI_Datatype *type) {
  for (int i = 0; i < *count; i++) {
    Text both;
    snprintf(both, sizeof both, "(%s%s)", ((Text *)in)[i], ((Text *)inout)[i]);
    memcpy(((Text *)inout)[i], both, sizeof both);
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Datatype text = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(sizeof(Text), MPI_CHAR, &text);
  MPI_Type_commit(&text);
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(bracket, 0, &op);
#pragma omp parallel mpi
  {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm eight = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 8, rank, &eight);
    Text name[20] = {{(char)('a' + rank)}}, small, large[20], rooted;
    MPI_Allreduce(name, small, 1, text, op, eight);
    MPI_Allreduce(name, large, 20, text, op, eight);
    MPI_Reduce(name, rooted, 1, text, op, 3, eight);
    if (rank == 3)
      printf("%s\n%s\n%s\n", small, large[0], rooted);
    MPI_Comm_free(&eight);
  }
  MPI_Op_free(&op);
  MPI_Type_free(&text);
  return MPI_Finalize();
}
