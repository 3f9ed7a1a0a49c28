// Jobs on several hosts run, and end with a message when a host is lost.
// REQUIRES: hosts
// RUN: %weftcc -O1 %S/Inputs/traffic.c -o %t.traffic
// RUN: %weftcc %s -o %t
// RUN: %on_hosts -n 2 weftrun -hosts h1,h2 -ppn 2 -n 4 -t 2 %t.traffic | FileCheck %s
// RUN: not %on_hosts -n 2 weftrun -hosts h1,h2 -n 2 -t 2 %t kill 2>&1 | FileCheck %s --check-prefix=KILLED
// RUN: env WEFT_TIMEOUT=3 not %on_hosts -n 2 weftrun -hosts h1,h2 -n 2 -t 2 %t cut 2>&1 | FileCheck %s --check-prefix=CUT

// CHECK: done on 8 ranks
// KILLED: {{BAD TERMINATION|weft: .*connection to process 1 has failed}}
// CUT: weft: {{.*}}WEFT_TIMEOUT

#include "scenarios.h"

#include <signal.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
#pragma omp parallel mpi
  {
    const Place me = place_in(WORLD);
    for (int round = 0, value;; ++round) {
      if (round == 10 && me.rank == 3 && strcmp(argv[1], "kill") == 0)
        raise(SIGKILL);
      if (round == 10 && me.rank == 0 && strcmp(argv[1], "cut") == 0)
        // NOLINTNEXTLINE(bugprone-command-processor)
        EXPECT(system("/run/hosts/bin/host-link h2 down") == 0);
      MPI_Allreduce(&round, &value, 1, MPI_INT, MPI_MAX, WORLD);
    }
  }
}
