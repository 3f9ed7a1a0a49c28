// MPI_Comm_split_type follows the machine, here one of 2 packages of 64 cores.
//
// RUN: %weftcc %s -o %t
// RUN: export HWLOC_SYNTHETIC="package:2 l3:4 core:16 pu:2" OMP_NUM_THREADS=4
// RUN: %run %t | sort | FileCheck %s --check-prefix=SPREAD
// SPREAD:      rank 0: shared 0+4 package 0+2 l3 0+1 unknown none, then Package 0+2 L3Cache 0+1 none
// SPREAD-NEXT: rank 1: shared 0+4 package 0+2 l3 1+1 unknown none, then Package 0+2 L3Cache 1+1 none
// SPREAD-NEXT: rank 2: shared 0+4 package 2+2 l3 2+1 unknown none, then Package 2+2 L3Cache 2+1 none
// SPREAD-NEXT: rank 3: shared 0+4 package 2+2 l3 3+1 unknown none, then Package 2+2 L3Cache 3+1 none
// RUN: env OMP_PROC_BIND=close %run %t | sort | FileCheck %s --check-prefix=CLOSE
// CLOSE: rank 3: shared 0+4 package 0+4 l3 0+4 unknown none, then Core 3+1 none
//
// Processes that MPICH keeps from sharing memory count as nodes of their own.
// RUN: unset HWLOC_SYNTHETIC
// RUN: env MPIR_CVAR_NOLOCAL=1 %weftrun -n 2 -t 2 %t | sort | FileCheck %s --check-prefix=NODES
// NODES: rank 1: shared 0+2 {{.*}} then Machine 0+2 {{.*}}none
// NODES: rank 2: shared 2+2 {{.*}} then Machine 2+2 {{.*}}none

#include <mpi.h>
#include <stdio.h>
#include <string.h>

static const char key[] = "mpi_hw_resource_type";

/* As "lowest rank+size". */
static void describe(FILE *line, MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) {
    fputs(" none", line);
    return;
  }
  int lowest, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &lowest);
  MPI_Bcast(&lowest, 1, MPI_INT, 0, comm);
  MPI_Comm_size(comm, &size);
  fprintf(line, " %d+%d", lowest, size);
}

static void guided(FILE *line, const char *label, int split_type,
                   const char *resource) {
  MPI_Info info;
  MPI_Comm part;
  MPI_Info_create(&info);
  MPI_Info_set(info, key, resource);
  MPI_Comm_split_type(MPI_COMM_WORLD, split_type, 0, info, &part);
  MPI_Info_free(&info);
  fprintf(line, " %s", label);
  describe(line, part);
}

static void unguided(FILE *line) {
  for (MPI_Comm part = MPI_COMM_WORLD; part != MPI_COMM_NULL;) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Comm_split_type(part, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &part);
    char level[64];
    int length = sizeof level, found = 0;
    MPI_Info_get_string(info, key, &length, level, &found);
    MPI_Info_free(&info);
    if (found)
      fprintf(line, " %s", level + strlen("hwloc://"));
    describe(line, part);
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
#pragma omp parallel mpi
  {
    char text[256];
    int rank;
    FILE *line = fmemopen(text, sizeof text, "w");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fprintf(line, "rank %d:", rank);
    guided(line, "shared", MPI_COMM_TYPE_HW_GUIDED, "mpi_shared_memory");
    guided(line, "package", MPI_COMM_TYPE_HW_GUIDED, "Package");
    guided(line, "l3", MPI_COMM_TYPE_RESOURCE_GUIDED, "hwloc://L3Cache");
    guided(line, "unknown", MPI_COMM_TYPE_HW_GUIDED, "Teapot");
    fputs(", then", line);
    unguided(line);
    fputs("\n", line);
    fclose(line);
    fputs(text, stdout);
  }
  return MPI_Finalize();
}
