// A waiting rank's core goes to a busy rank of the node, and comes back.
// REQUIRES: two-cpus
// RUN: %weftcc %s -o %t
// RUN: export WEFT_LEND=1 WEFT_STATS=json:%t.json
// RUN: env OMP_PLACES=threads %weftrun -n 2 -t 1 %t processes | FileCheck %s
// RUN: env OMP_PLACES=threads %weftrun -n 1 -t 2 %t threads | FileCheck %s
// RUN: env OMP_NUM_THREADS=4 HWLOC_SYNTHETIC='pack:2 core:2 pu:1' %mpiexec -n 1 %t nearest | FileCheck %s
// RUN: env OMP_NUM_THREADS=3 HWLOC_SYNTHETIC='core:2 pu:1' %mpiexec -n 1 %t crowded | FileCheck %s
// RUN: env OMP_NUM_THREADS=1 HWLOC_SYNTHETIC='core:3 pu:1' %mpiexec -n 3 %t stopped | FileCheck %s
// CHECK: done

#include "Inputs/cores.h"

#include <ompx_mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static long long borrowed(void) { return ompx_mpi_counter("borrowed_cores"); }

static void await_loan(void) {
  const long long before = borrowed();
#pragma omp parallel num_threads(2)
  AWAIT(borrowed() > before);
}

static void nobody_lends(int threads) {
  if (world_rank() == 0) {
#pragma omp parallel num_threads(threads)
    usleep(50000);
    EXPECT_EQUAL(borrowed(), 0);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

// The member never reaches a wait of OpenMP's while it is away.
static void core_comes_back(void) {
  if (world_rank() == 1)
    return await_rank(0, 0);
  const int home = current_cpu();
  int has_left = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    AWAIT(LOAD(has_left));
  } else {
    AWAIT(current_cpu() != home);
    STORE(has_left, 1);
    signal_rank(1, 0);
    AWAIT(current_cpu() == home);
  }
}

static void processes(void) {
  nobody_lends(1);
  for (int busy = 0; busy < 2; ++busy) {
    if (world_rank() == busy)
      await_other_core();
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

static void threads(void) {
  static int is_back;
  processes();
  core_comes_back();
  if (world_rank() == 0)
    STORE(is_back, 1);
  AWAIT(LOAD(is_back));
  if (world_rank() == 1)
    await_other_core();
#pragma omp barrier
  if (world_rank() == 0)
    await_other_core();
}

// Rank 3 waits when the three others want a core. Only rank 2 shares its
// package.
static void nearest(void) {
  static int in_teams, is_lent, checked;
  const int rank = world_rank();
  if (rank == 3) {
    AWAIT(LOAD(in_teams) == 3);
    return await_rank(2, 0);
  }
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    usleep(50000);
    ADD(in_teams, 1);
    if (rank == 2) {
      AWAIT(borrowed() > 0);
      STORE(is_lent, 1);
    }
    AWAIT(LOAD(is_lent));
    EXPECT_EQUAL(borrowed(), rank == 2);
    ADD(checked, 1);
    AWAIT(LOAD(checked) == 3);
    if (rank == 2)
      signal_rank(3, 0);
  }
}

// Rank 0 stops with rank 2's core, and so counts as dead. Rank 1 still gets it.
static void stopped(void) {
  int pid = getpid();
  MPI_Bcast(&pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (world_rank() == 0) {
#pragma omp parallel num_threads(2)
#pragma omp master
    {
      AWAIT(borrowed() > 0);
      MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
      raise(SIGSTOP);
    }
  } else if (world_rank() == 1) {
    for (int has_come = 0; !has_come; usleep(500))
      MPI_Iprobe(0, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
    await_rank(0, 0);
    await_loan();
    kill(pid, SIGCONT);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
#pragma omp parallel mpi
  if (strcmp(argv[1], "processes") == 0)
    processes();
  else if (strcmp(argv[1], "threads") == 0)
    threads();
  else if (strcmp(argv[1], "nearest") == 0)
    nearest();
  else if (strcmp(argv[1], "crowded") == 0)
    nobody_lends(2);
  else
    stopped();
  MPI_Finalize();
  puts("done");
}
