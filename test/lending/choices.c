// Which lenders a rank takes: the nearest, and none whose waits have been
// shorter than the work.
// RUN: %weftcc %s -o %t
// RUN: export WEFT_LEND=1
// A place includes the depth of the stack, which ASan's fake stack would hide.
// RUN: export ASAN_OPTIONS="$ASAN_OPTIONS:detect_stack_use_after_return=0"
// RUN: %weftrun -n 1 -t 2 %t short | FileCheck %s --check-prefix=SHORT
// RUN: env WEFT_STATS=json:%t.json HWLOC_SYNTHETIC='pack:2 core:2 pu:1' OMP_NUM_THREADS=4 %mpiexec -n 1 %t near | FileCheck %s --check-prefix=NEAR

// SHORT: short waits were not lent, and long ones were
// NEAR: the rank in the same package lent

#include "Inputs/meeting.h"

#include <ompx_mpi.h>
#include <string.h>

// Longer than any short wait, also on a loaded machine.
static int long_team(void) {
  int size = 0;
#pragma omp parallel reduction(+ : size)
  {
    size = 1;
    usleep(400000 / omp_get_num_threads());
  }
  return size;
}

static void hold_back(void) {
  enum { lessons = 5 };
  static int has_learnt, was_lent;
  if (world_rank() == 1) {
    EVENTUALLY(LOAD(has_learnt));
    for (int round = 0; round <= lessons; ++round)
      await_rank(0, 0);
    do
      await_rank(0, 1); // at a place that is new to it
    while (!LOAD(was_lent));
    return;
  }
  EXPECT_EQUAL(long_team(), 1);
  STORE(has_learnt, 1);
  for (int round = 0; round < lessons; ++round) {
    usleep(3000);
    signal_rank(1, 0);
  }
  usleep(3000);
  EXPECT_EQUAL(long_team(), 1);
  signal_rank(1, 0);
  // A lender that is off its core is passed over. Each try is a new wait, so
  // that its length so far cannot be what earns the loan.
  for (int tries = 0; !LOAD(was_lent); ++tries) {
    EXPECT(tries < 5);
    usleep(50000);
    STORE(was_lent, long_team() == 2);
    signal_rank(1, 1);
  }
  puts("short waits were not lent, and long ones were");
}

static void prefer_near(void) {
  enum { rounds = 9 };
  const int rank = world_rank();
  int wins = 0;
  for (int round = 0; round < rounds; ++round) {
    const long long before = ompx_mpi_counter("lending_nanoseconds");
    if (rank == 2) {
      usleep(10000);
#pragma omp parallel num_threads(2)
      usleep(100);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    wins += ompx_mpi_counter("lending_nanoseconds") > before;
  }
  if (rank == 3 && wins > rounds / 2)
    puts("the rank in the same package lent");
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
#pragma omp parallel mpi
  if (strcmp(argv[1], "short") == 0)
    hold_back();
  else
    prefer_near();
  MPI_Finalize();
}
