// To the program, OpenMP is what it would be in a process, and its teams work
// for its rank.
// RUN: %weftcc --ranks-as-threads %s -o %t
// RUN: env OMP_NUM_THREADS=3,2 %run %t | sort | FileCheck %s
// RUN: env OMP_NUM_THREADS=1,3 %run %t | FileCheck %s --check-prefix=ONE

// CHECK:      rank 0: default team 2
// CHECK-NEXT: rank 1: default team 2
// CHECK-NEXT: rank 2: default team 2
// ONE: rank 0: default team 3

#include <assert.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

static int rank, mark, *own_rank = &rank;
#pragma omp threadprivate(mark, own_rank)

static void check_serial_part(void) {
  assert(!omp_in_parallel() && omp_get_level() == 0 &&
         omp_get_active_level() == 0);
  assert(omp_get_thread_num() == 0 && omp_get_num_threads() == 1 &&
         omp_get_team_size(0) == 1);
  int steps = 0;
#pragma omp for
  for (int i = 0; i < 10; ++i)
    ++steps;
#pragma omp single
  ++steps;
#pragma omp master
  ++steps;
  if (rank == 1) {
#pragma omp barrier
  }
  // All ranks are inside at once.
#pragma omp critical
  MPI_Barrier(MPI_COMM_WORLD);
  assert(steps == 12);
}

static void check_teams(void) {
  omp_set_max_active_levels(1);
  for (int round = 0; round < 3; ++round) {
#pragma omp parallel num_threads(3)
    {
      int seen;
      MPI_Comm_rank(MPI_COMM_WORLD, &seen);
      assert(seen == rank && own_rank == &rank && omp_get_num_threads() == 3);
      assert(omp_in_parallel() && omp_get_level() == 1);
      assert(omp_get_ancestor_thread_num(1) == omp_get_thread_num());
      const int mine = 10 * rank + omp_get_thread_num();
      assert(round == 0 || mark == mine);
      mark = mine;
#pragma omp parallel num_threads(2)
      assert(omp_get_num_threads() == 1);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

int main(int argc, char **argv) {
  int level, team = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  check_serial_part();
  check_teams();
#pragma omp parallel reduction(+ : team)
  ++team;
  printf("rank %d: default team %d\n", rank, team);
  MPI_Finalize();
}
