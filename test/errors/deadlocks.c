// WEFT_CHECK names the rank that a collective waits for in vain, and
// WEFT_TIMEOUT shows what tasks wait for.
// RUN: %weftcc %s -o %t
// RUN: export WEFT_CHECK=1
// RUN: not %weftrun -n 1 -t 2 %t crossed 2>&1 | FileCheck %s --check-prefix=CROSSED
// RUN: not %weftrun -n 2 -t 1 %t crossed 2>&1 | FileCheck %s --check-prefix=CROSSED
// RUN: not %weftrun -n 2 -t 1 %t finalize 2>&1 | FileCheck %s --check-prefix=FINALIZE
// RUN: not %weftrun -n 2 -t 1 %t next 2>&1 | FileCheck %s --check-prefix=NEXT
// RUN: %weftrun -n 2 -t 1 %t late | FileCheck %s --check-prefix=LATE
// RUN: export WEFT_CHECK=0 WEFT_TIMEOUT=1
// RUN: not %weftrun -n 1 -t 1 %t tasks 2>&1 | FileCheck %s --check-prefix=TASKS

// CROSSED: deadlock in the region at {{.*}}: the collective needs rank {{[01]}}, which waits in MPI_Barrier on another communicator
// FINALIZE: rank 0: MPI_Barrier: deadlock {{.*}} needs rank 1, which has left the region, and has reached MPI_Finalize
// NEXT: rank 0: MPI_Barrier: deadlock {{.*}} needs rank 1, which has left the region, and waits to enter the next
// LATE-COUNT-2: survived
// TASKS-DAG: rank 0 has waited {{.*}} s in MPI_Recv, for a receive from rank 0 with tag 1
// TASKS-DAG: rank 0 has waited {{.*}} s in MPI_Recv, for a receive from rank 0 with tag 2
// TASKS-DAG: rank 0 has waited {{.*}} s in an OpenMP taskwait

#include "scenarios.h"

static void wait_in_tasks(void) {
  for (int tag = 1; tag <= 2; ++tag) {
#pragma omp task
    MPI_Recv(NULL, 0, MPI_INT, 0, tag, WORLD, NO_STATUS);
  }
#pragma omp taskwait
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const char *plot = argv[1];
#pragma omp parallel mpi
  {
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    if (strcmp(plot, "tasks") == 0)
      wait_in_tasks();
    if (rank_in(WORLD) == 0) {
      MPI_Barrier(WORLD);
    } else if (strcmp(plot, "crossed") == 0) {
      MPI_Barrier(other);
    } else if (strcmp(plot, "late") == 0) {
      sleep(3);
      MPI_Barrier(WORLD);
    }
  }
  if (strcmp(plot, "next") == 0) {
#pragma omp parallel mpi
    MPI_Barrier(WORLD);
  }
  MPI_Finalize();
  puts("survived");
}
