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

#include <mpi.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
