// WEFT_STATS accounts for each rank's time, and WEFT_TRACE shows it.
// REQUIRES: two-cpus
// RUN: %weftcc -g %s -o %t
// RUN: env WEFT_STATS=table %weftrun -n 1 -t 2 %t uneven 2>&1 | FileCheck %s --check-prefixes=TABLE,HINT
// RUN: env WEFT_STATS=table %weftrun -n 1 -t 2 %t even 2>&1 | FileCheck %s --check-prefix=TABLE --implicit-check-not=WEFT_LEND
// RUN: env WEFT_LEND=1 WEFT_STATS=json:%t.stats WEFT_TRACE=%t.trace OMP_NUM_THREADS=1,2 %weftrun -n 2 -t 1 %t uneven 2>&1 | count 0
// RUN: %python %S/Inputs/check_reports.py %t.stats %t.trace
// RUN: env WEFT_TRACE=%t.trace %weftrun -n 1 -t 1 %t flood 2>&1 | FileCheck %s --check-prefix=FULL
// RUN: grep -c '"cat":"message"' %t.trace | FileCheck %s --check-prefix=KEPT
// RUN: %mpiexec -n 1 %t even : -n 1 env WEFT_TRACE=%t.trace WEFT_STATS=json:%t.stats %t even
// RUN: %python -m json.tool %t.trace | FileCheck %s --check-prefix=SECOND
// RUN: not env WEFT_TRACE=%t.missing/trace %weftrun -n 1 -t 1 %t even 2>&1 | FileCheck %s --check-prefix=PATH

// TABLE: rank computing waiting
// TABLE: {{^ *1 [0-9.]+ [0-9.]+$}}
// TABLE: weft: load balance {{[01]\.[0-9]+}}
// HINT: WEFT_LEND=1 could make the job up to {{1\.[4-9]|2\.0}}
// FULL: WEFT_TRACE: process 0 had no room for its last 20000 events
// KEPT: {{^100000$}}
// SECOND: "name": "process 1"
// PATH: WEFT_TRACE: cannot write to {{.*}}missing/trace: No such file

#include "Inputs/meeting.h"

#include <ompx_mpi.h>
#include <string.h>

static void work(int milliseconds) {
  for (int i = 0; i < milliseconds / 20; ++i) {
#pragma omp parallel
    usleep(20000 / omp_get_num_threads());
  }
}

static void exchange(int peer) {
  int value = 0;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, peer, 42, peer, 42, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  ompx_mpi_push_clause(MPI_COMM_WORLD, 0, "\"odd\\\n\xff\xc0\x80 näme");
#pragma omp parallel
  if (strcmp(argv[1], "flood") == 0) {
    for (int i = 0; i < 60000; ++i)
      exchange(0);
  } else if (strcmp(argv[1], "even") == 0) {
    usleep(300000);
  } else {
    work(world_rank() % 2 == 0 ? 300 : 0);
    exchange(world_rank() ^ 1);
  }
  MPI_Finalize();
}
