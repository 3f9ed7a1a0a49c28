// However a rank ends the job, the message names it and the status is not 0.
//
// UNSUPPORTED: sanitize-address, sanitize-thread, sanitize-undefined
// RUN: %weftcc %s -o %t && ulimit -c 0
// RUN: not %weftrun -n 2 -t 2 %t MPI_Abort 2>&1 | FileCheck %s \
// RUN:   -DTEXT=": MPI_Abort is called with code 7" --implicit-check-not="rank 1"
// RUN: not %weftrun -n 2 -t 2 %t exit 2>&1 | FileCheck %s \
// RUN:   -DTEXT=": exit(0) is called inside the region"
// RUN: not %weftrun -n 1 -t 4 %t exit 2>&1 | FileCheck %s -DTEXT=": exit(0)"
// RUN: not %weftrun -n 2 -t 2 %t abort 2>&1 | FileCheck %s \
// RUN:   -DTEXT=" (process 1, thread 1) has received SIGABRT"
// RUN: not env OMP_STACKSIZE=256K %weftrun -n 2 -t 2 %t overflow 2>&1 \
// RUN:   | FileCheck %s -DTEXT=" (process 1, thread 1) has received SIGSEGV"
// CHECK: weft: rank 3[[TEXT]]
//
// A signal that the program handles, and a child that exits, are no failures.
// RUN: %weftrun -n 1 -t 4 %t recover 2>&1 | count 0

#include "scenarios.h"

#include <signal.h>
#include <sys/wait.h>

// NOLINTNEXTLINE(misc-no-recursion)
static int descend(int depth) {
  volatile int frame[100] = {depth};
  return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

static void carry_on(int number) { (void)number; }

static void recover(void) {
  raise(SIGFPE);
  int status = -1;
  const pid_t child = fork();
  if (child == 0)
    exit(0);
  waitpid(child, &status, 0);
  EXPECT_EQUAL(status, 0);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  signal(SIGFPE, carry_on);
#pragma omp parallel mpi
  {
    const char *way = rank_in(WORLD) == 3 ? argv[1] : "";
    MPI_Barrier(WORLD);
    if (strcmp(way, "MPI_Abort") == 0)
      MPI_Abort(WORLD, 7);
    else if (strcmp(way, "exit") == 0)
      exit(0);
    else if (strcmp(way, "abort") == 0)
      abort();
    else if (strcmp(way, "overflow") == 0)
      descend(0);
    else if (strcmp(way, "recover") == 0)
      recover();
    MPI_Barrier(WORLD);
  }
  MPI_Finalize();
}
