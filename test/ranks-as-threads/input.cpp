// Only rank 0 reads standard input, even if it reads last. Any rank may reopen
// its own.
// RUN: %weftxx --ranks-as-threads %s -o %t
// RUN: echo 77 > %t.file
// RUN: printf '12 34 x\nline\n' | %weftrun -n 2 -t 2 %t %t.file | sort | FileCheck %s

// CHECK:      rank 0: 12 34 32 x then 77
// CHECK-NEXT: rank 1: -1 -1 -1 nothing then 77
// CHECK-NEXT: rank 2: -1 -1 -1 nothing then 77
// CHECK-NEXT: rank 3: -1 -1 -1 nothing then 77

#include <cstdio>
#include <iostream>
#include <mpi.h>

int main(int argc, char **argv) {
  int rank, scanned = -1, streamed = -1, reopened = -1;
  char line[20] = "nothing";
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  if (rank == 0)
    MPI_Barrier(MPI_COMM_WORLD);
  std::scanf("%d", &scanned);
  std::cin >> streamed;
  const int character = std::getchar();
  std::fgets(line, 2, stdin);
  if (rank != 0)
    MPI_Barrier(MPI_COMM_WORLD);

  if (std::freopen(argv[1], "r", stdin))
    std::scanf("%d", &reopened);
  std::printf("rank %d: %d %d %d %s then %d\n", rank, scanned, streamed,
              character, line, reopened);
  MPI_Finalize();
}
