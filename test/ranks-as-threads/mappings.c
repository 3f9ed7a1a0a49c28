// A program that opens libraries may need many mappings in each rank. Ranks
// that could use up vm.max_map_count between them do not share an address
// space.
// REQUIRES: sharing, usual-map-count
// RUN: %mpicc %s -o %t
// RUN: %weftrun --ranks-as-threads -t 36 %t 2>&1 | FileCheck %s

// CHECK: ordinary process, because {{.*}}vm.max_map_count
// CHECK: 36 ranks have 2000 mappings each

#include "expect.h"

#include <dlfcn.h>
#include <mpi.h>
#include <sys/mman.h>

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  EXPECT(dlopen("libm.so.6", RTLD_NOW));
  for (int each = 0; each < 2000; ++each)
    EXPECT(mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) !=
           MAP_FAILED);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0)
    printf("%d ranks have 2000 mappings each\n", size);
  return MPI_Finalize();
}
