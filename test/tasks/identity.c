// A task acts as the rank that created it, whichever thread runs it.
// RUN: %weftcc %s -o %t
// RUN: %weftrun -n 1 -t 3 %t | sort | FileCheck %s --check-prefixes=CHECK
// RUN: %weftrun -n 2 -t 3 %t | sort | FileCheck %s --check-prefixes=CHECK,TWO
// CHECK: rank 1: 40 tasks ran on other threads
// TWO-NEXT: rank 4: 40 tasks ran on other threads
// CHECK-NEXT: ~end

#include "scenarios.h"

enum { tasks = 40 };

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  _Atomic int stolen = 0;
#pragma omp parallel mpi
  {
    int rank = rank_in(WORLD);
    if (omp_get_thread_num() == 1) {
#pragma omp taskloop nogroup grainsize(1) shared(stolen)
      for (int tag = 0; tag < tasks; ++tag) {
        EXPECT(rank_in(WORLD) == rank);
        MPI_Send(&rank, 1, MPI_INT, 0, tag, MPI_COMM_SELF);
        stolen += omp_get_thread_num() != 1;
      }
      while (stolen < tasks)
        usleep(100);
      for (int tag = 0; tag < tasks; ++tag) {
        int sender;
        MPI_Recv(&sender, 1, MPI_INT, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        EXPECT(sender == rank);
      }
      printf("rank %d: %d tasks ran on other threads\n", rank, stolen);
    }
#pragma omp barrier
    EXPECT(rank_in(WORLD) == rank);
  }
  if (rank_in(WORLD) == 0)
    puts("~end");
  MPI_Finalize();
}
