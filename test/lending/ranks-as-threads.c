// A borrowed thread has the variables, the output and the MPI identity of the
// rank that it helps. The twin run shows that the setting is what lends.
// RUN: %weftcc --ranks-as-threads %s -o %t
// RUN: env WEFT_LEND=1 %weftrun -n 1 -t 3 %t 3 | sort | FileCheck %s
// RUN: env OMP_NUM_THREADS=3,1 %mpiexec -n 1 %t 1 | count 3
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread

// CHECK-COUNT-3: rank 0 has 100
// CHECK-COUNT-3: rank 1 has 101
// CHECK-COUNT-3: rank 2 has 102
// CHECK-NOT: rank

#include "Inputs/meeting.h"

static int variable, copied;
#pragma omp threadprivate(copied)

static int speak_in_team(int wanted) {
  int size = 0;
#pragma omp parallel copyin(copied) reduction(+ : size)
  {
    size = 1;
    EXPECT(omp_get_level() == 1 && copied == variable);
    if (omp_get_num_threads() >= wanted && omp_get_thread_num() < wanted)
      printf("rank %d has %d\n", world_rank(), variable);
  }
  return size;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const int wanted = atoi(argv[1]);
  EXPECT_EQUAL(omp_get_dynamic(), wanted > 1);
  EXPECT(wanted > 1 ? omp_get_max_threads() >= 3 : omp_get_max_threads() == 1);
  copied = variable = 100 + world_rank();
  for (int busy = 0; busy < 3; ++busy) {
    if (world_rank() == busy)
      EVENTUALLY(speak_in_team(wanted) >= wanted);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
