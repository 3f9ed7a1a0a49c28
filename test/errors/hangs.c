// RUN: %weftcc -g %s -o %t
// RUN: env WEFT_TIMEOUT=1 not %weftrun -n 1 -t 4 %t tags 2>&1 | FileCheck %s --check-prefix=TIMEOUT
// RUN: env WEFT_TIMEOUT=1 not %weftrun -n 2 -t 2 %t tags 2>&1 | FileCheck %s --check-prefix=TIMEOUT
// RUN: env WEFT_CHECK=1 not %weftrun -n 2 -t 1 %t types 2>&1 | FileCheck %s --check-prefix=TYPES
// RUN: env WEFT_CHECK=1 WEFT_TIMEOUT=30 %weftrun -n 2 -t 2 %t slow | FileCheck %s --check-prefix=SLOW
// RUN: not %weftrun -n 2 -t 2 %t killed 2>&1 | FileCheck %s --check-prefix=KILLED

// TIMEOUT: has waited longer than WEFT_TIMEOUT=1 s
// TIMEOUT-NEXT: rank 0: MPI_Recv at hangs.c:[[#]] on MPI_COMM_WORLD, for a receive from rank 1 with tag 7
// TIMEOUT-NEXT: rank 0 has not received 4 bytes from rank 1 with tag 8
// TIMEOUT-NEXT: rank 1: MPI_Ssend at hangs.c:[[#]] on MPI_COMM_WORLD, for a send of 4 bytes to rank 0 with tag 8
// TIMEOUT-NEXT: rank 2: an OpenMP barrier at hangs.c:
// TIMEOUT-NEXT: rank 3: running
// TYPES: type signature mismatch: rank 1 sent MPI_FLOAT with tag 0, but the receive is for MPI_INT
// SLOW-COUNT-2: survived
// KILLED: Killed

#include "scenarios.h"

#include <signal.h>

static void act(const char *plot, int rank) {
  int value = 0;
  const int tags = strcmp(plot, "tags") == 0;
  const int types = strcmp(plot, "types") == 0;
  const int killed = strcmp(plot, "killed") == 0;
  if (rank == 0 && (tags || types))
    MPI_Recv(&value, 1, MPI_INT, 1, tags ? 7 : 0, WORLD, NO_STATUS);
  if (rank == 1 && (tags || types))
    MPI_Ssend(&value, 1, types ? MPI_FLOAT : MPI_INT, 0, tags ? 8 : 0, WORLD);
  if (rank == 3 && killed)
    raise(SIGKILL);
  if (rank == 3)
    sleep(tags ? 100 : 2);
  if (!tags)
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
#pragma omp parallel mpi
  {
    act(argv[1], place_in(WORLD).rank);
#pragma omp barrier
    MPI_Barrier(WORLD);
  }
  MPI_Finalize();
  puts("survived");
}
