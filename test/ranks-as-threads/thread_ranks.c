// A rank's threads can become ranks themselves: by MPICH's calls in any
// program, and by the clause in a recompiled one. A posted receive only gets a
// warning.
// RUN: %mpicc -fopenmp %s -o %t.plain && %weftcc --ranks-as-threads -DCLAUSE %s -o %t.recompiled
// RUN: %weftexec -n 3 %t.plain 2>&1 | sort | FileCheck %s -DSIZE=6
// RUN: %weftrun --ranks-as-threads -n 2 -t 2 %t.plain 2>&1 | sort | FileCheck %s -DSIZE=8
// RUN: %weftrun -n 1 -t 2 %t.recompiled 2>&1 | sort | FileCheck %s -DSIZE=4

// CHECK: outlived MPI with [[SIZE]] thread ranks
// CHECK: weft: warning: rank 1: MPI_Finalize: {{.*}}a receive from rank 0 with tag 99

#include "expect.h"

#include <mpi.h>

static int check_thread_rank(MPI_Comm threads, int outer) {
  int rank, size, sum;
  MPI_Comm_rank(threads, &rank);
  MPI_Comm_size(threads, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, threads);
  EXPECT_EQUAL(rank / 2, outer);
  EXPECT_EQUAL(sum, size * (size - 1) / 2);
  return size;
}

int main(int argc, char **argv) {
  int rank, level, size = 0;
  MPI_Comm parent, threads;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &parent);
  MPIX_Threadcomm_init(parent, 2, &threads);
  MPI_Comm_free(&parent);
  for (int round = 0; round < 3; ++round) {
#ifdef CLAUSE
#pragma omp parallel mpi num_threads(2)
    check_thread_rank(MPI_COMM_WORLD, rank);
#endif
#pragma omp parallel num_threads(2) reduction(max : size)
    {
      int outer;
      MPIX_Threadcomm_start(threads);
      size = check_thread_rank(threads, rank);
      MPIX_Threadcomm_finish(threads);
      MPI_Comm_rank(MPI_COMM_WORLD, &outer);
      EXPECT_EQUAL(outer, rank);
    }
  }
  MPIX_Threadcomm_free(&threads);

  MPI_Request listener;
  if (rank == 1)
    MPI_Irecv(&level, 1, MPI_INT, 0, 99, MPI_COMM_WORLD, &listener);
  MPI_Finalize();
  if (rank == 0)
    printf("outlived MPI with %d thread ranks\n", size);
}
