// Deadlocks of thread ranks, in MPI and in OpenMP, end the job by themselves.
// Their slow twins are left alone.
// RUN: %weftcc -g %s -o %t
// RUN: export JOB_TIME_LIMIT=100
// RUN: not %weftrun -n 1 -t 2 %t crossed 2>&1 | FileCheck %s --check-prefix=CROSSED
// RUN: not %weftrun -n 2 -t 1 %t crossed 2>&1 | FileCheck %s --check-prefix=CROSSED
// RUN: not %weftrun -n 2 -t 1 %t finalize 2>&1 | FileCheck %s --check-prefix=FINALIZE
// RUN: not %weftrun -n 2 -t 1 %t next 2>&1 | FileCheck %s --check-prefix=NEXT
// RUN: not %weftrun -n 2 -t 2 %t barrier 2>&1 | FileCheck %s --check-prefix=BARRIER
// RUN: %if hosts %{ not %on_hosts -n 2 weftrun -hosts h1,h2 -n 2 -t 2 %t barrier 2>&1 | FileCheck %s --check-prefix=BARRIER %}
// RUN: not %weftrun -n 1 -t 1 %t tasks 2>&1 | FileCheck %s --check-prefix=TASKS
// RUN: { for plot in late late-task chain polling-task; do %weftrun -n 1 -t 3 %t $plot & done; \
// RUN:   %weftrun -n 2 -t 1 %t late-finalize & wait; } | grep -o survived | count 6

// CROSSED:      weft: deadlock: no rank can go on
// CROSSED-NEXT: rank 0: MPI_Barrier at deadlocks.c:[[#]] on MPI_COMM_WORLD
// CROSSED-NEXT: rank 1: MPI_Barrier at deadlocks.c:[[#]] on a communicator from MPI_Comm_dup at deadlocks.c:
// CROSSED-NEXT: waits for the next: 0 -> 1 -> 0
// FINALIZE:      weft: deadlock
// FINALIZE-NEXT: process 1: MPI_Finalize at deadlocks.c:
// FINALIZE-NEXT: rank 0: MPI_Barrier at deadlocks.c:
// NEXT:      weft: deadlock
// NEXT-NEXT: process 1: the entry of its region at deadlocks.c:
// NEXT-NEXT: rank 0: MPI_Barrier at deadlocks.c:
// BARRIER:      weft: deadlock
// BARRIER-NEXT: ranks 0, 2: MPI_Barrier at deadlocks.c:
// BARRIER-NEXT: ranks 1, 3: an OpenMP barrier at deadlocks.c:
// TASKS:     weft: deadlock
// TASKS-DAG: rank 0: MPI_Recv at deadlocks.c:[[#]] on MPI_COMM_WORLD, for a receive from rank 0 with tag 1
// TASKS-DAG: rank 0: MPI_Wait at deadlocks.c:[[#]] on MPI_COMM_WORLD, for a receive from rank 0 with tag 2
// TASKS-DAG: rank 0: an OpenMP taskwait at deadlocks.c:

#include "scenarios.h"

enum { SLOW = 6 }; // seconds

static const char *plot;

static int is(const char *name) { return strcmp(plot, name) == 0; }

static void wait_in_tasks(void) {
#pragma omp task
  MPI_Recv(NULL, 0, MPI_INT, 0, 1, WORLD, NO_STATUS);
#pragma omp task
  {
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, 0, 2, WORLD, &request);
    MPI_Wait(&request, NO_STATUS);
  }
#pragma omp taskwait
}

// Every thread waits, and runs tasks as it does.
static void work_in_tasks(void) {
  static int order;
  for (int step = 0; is("chain") && step < SLOW * 50; ++step) {
#pragma omp task depend(inout : order)
    usleep(20000);
  }
#pragma omp task depend(inout : order)
  {
    if (is("late-task"))
      sleep(SLOW);
    int found;
    for (const double start = MPI_Wtime();
         is("polling-task") && MPI_Wtime() < start + SLOW; usleep(10))
      MPI_Iprobe(0, 1, WORLD, &found, NO_STATUS);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
  }
  MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, NO_STATUS);
}

static void act(int rank) {
  MPI_Comm other;
  MPI_Comm_dup(WORLD, &other);
  if (is("tasks"))
    wait_in_tasks();
  if (is("late") && rank == 1)
    sleep(SLOW);
  if (rank == 0 && (is("late-task") || is("chain") || is("polling-task")))
    work_in_tasks();
  if (is("crossed") && rank == 1)
    MPI_Barrier(other);
  if (is("barrier") && rank % 2 == 1) {
#pragma omp barrier
  }
  if (rank == 0 || !(is("finalize") || is("next")))
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  plot = argv[1];
#pragma omp parallel mpi
  act(rank_in(WORLD));
  if (is("next")) {
#pragma omp parallel mpi
    MPI_Barrier(WORLD);
  }
  if (is("late-finalize") && rank_in(WORLD) == 1)
    sleep(SLOW);
  MPI_Finalize();
  puts("survived");
}
