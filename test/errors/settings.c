// A misspelt setting gets one warning, and a bad value in one process ends all.
//
// RUN: %weftcc %s -o %t
// RUN: env WEFT_TIMOUT=5 weft_check=1 WEFT_NUM_VCIS=2 WEFT_STAT=1 \
// RUN:   %weftrun -n 2 -t 1 %t 2>&1 | sort | FileCheck %s --implicit-check-not=warning
// CHECK: warning: WEFT_NUM_VCIS is not a setting and is ignored; did you mean WEFT_VCIS?
// CHECK: warning: WEFT_STAT {{.*}} WEFT_STATS?
// CHECK: warning: WEFT_TIMOUT {{.*}} WEFT_TIMEOUT?
// CHECK: warning: weft_check {{.*}} WEFT_CHECK?
//
// RUN: env WEFT_ROOT=/opt WEFT_CACHE=/tmp WEFT_JOBS=2 WEFT_CHECK=1 %run %t 2>&1 | count 0
//
// RUN: not %mpiexec -n 1 %t : -n 1 env WEFT_CHECK=maybe %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BAD
// BAD: WEFT_CHECK=maybe is not valid
//
// Processes may differ in the others, and one can turn the checks on for all.
// RUN: for setting in CHECK=1 TIMEOUT=60 STATS=1 TRACE=%t.json MATCHER=list PROGRESS=serial \
// RUN:     VCI_POLICY=round-robin; do env MPIR_CVAR_NOLOCAL=1 OMP_NUM_THREADS=2 \
// RUN:   %mpiexec -n 1 %t : -n 1 env WEFT_$setting %t || exit; done

#include "expect.h"

#include <mpi.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
#pragma omp parallel mpi
  {
    int ranks, sum = 1;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT(sum == ranks);
  }
  return MPI_Finalize();
}
