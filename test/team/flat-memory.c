// The heap does not grow with the number of regions.
// RUN: %weftcc -O1 %s -o %t
// Threads that sleep at once keep this quick on a busy machine.
// RUN: env OMP_WAIT_POLICY=passive %run %t | FileCheck %s
// CHECK: flat

#include "scenarios.h"

#include <malloc.h>

static void regions(int count, int smallest_team, int sizes) {
  for (int region = 0; region < count; ++region) {
#pragma omp parallel mpi num_threads(smallest_team + region % sizes)
    EXPECT(place_in(WORLD).size == omp_get_num_threads());
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
  regions(100, 1, 4);
  const size_t before = mallinfo2().uordblks;
  regions(10000, 1, 4);
  regions(1000000, 2, 1);
  EXPECT(mallinfo2().uordblks < before + 100000);
  MPI_Finalize();
  puts("flat");
}
