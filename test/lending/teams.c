// Under WEFT_LEND, a rank's teams have one size, and are ordinary OpenMP teams.
// RUN: %weftcc %s -lm -o %t
// RUN: export WEFT_LEND=1
// RUN: env OMP_NUM_THREADS=1,4 %weftrun -n 2 -t 1 %t 4 | FileCheck %s
// RUN: env OMP_NUM_THREADS=2,3 OMP_CANCELLATION=true OMP_WAIT_POLICY=active %weftrun -n 1 -t 2 %t 3 | FileCheck %s
// RUN: env OMP_NUM_THREADS=1,7 OMP_MAX_ACTIVE_LEVELS=3 KMP_BLOCKTIME=0 %weftrun -n 1 -t 1 %t 7 | FileCheck %s
// RUN: env OMP_NUM_THREADS=1,2 KMP_FORKJOIN_BARRIER_PATTERN=tree,linear %weftrun -n 2 -t 1 %t 2 | FileCheck %s
// RUN: env OMP_NUM_THREADS=3,2 OMP_PROC_BIND=false KMP_HOT_TEAMS_MAX_LEVEL=0 %weftrun -n 1 -t 3 %t 2 | FileCheck %s

// By default they have 4 threads, but no more than the job has cores and no
// fewer than the rank has.
// RUN: env HWLOC_SYNTHETIC='core:3 pu:2' OMP_NUM_THREADS=3 %mpiexec -n 1 %t 3 size | FileCheck %s
// RUN: env HWLOC_SYNTHETIC='core:8 pu:1' OMP_NUM_THREADS=8 %mpiexec -n 1 %t 4 size | FileCheck %s
// RUN: env HWLOC_SYNTHETIC='core:12 pu:1' OMP_NUM_THREADS=2 %mpiexec -n 1 %t 6 size | FileCheck %s
// CHECK: done

#include "Inputs/members.h"

#include <stdio.h>

static int size_with_clause(void) {
  int size = 0;
#pragma omp parallel mpi(MPI_COMM_SELF) reduction(+ : size)
  size = 1;
  return size;
}

static void check_sizes(int size) {
  EXPECT_EQUAL(team_size(), size);
#pragma omp parallel if (0)
  EXPECT_EQUAL(omp_get_num_threads(), 1);
  EXPECT_EQUAL(size_with_clause(), 1);
  omp_set_num_threads(size + 1);
  EXPECT_EQUAL(team_size(), size + 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const int size = atoi(argv[1]);
#pragma omp parallel mpi
  argc > 2 ? check_sizes(size) : check_members(size);
#pragma omp parallel mpi
  EXPECT_EQUAL(team_size(), size);
  MPI_Finalize();
  puts("done");
}
