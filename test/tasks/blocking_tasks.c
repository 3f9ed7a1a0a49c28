// A task that blocks in MPI lets the other tasks of its rank run.
// RUN: %weftcc %s -o %t
// RUN: for policy in active passive; do \
// RUN:   env OMP_WAIT_POLICY=$policy %in_layouts "1x2 2x2" %t || exit; done

// RUN: for n in 1 2; do for scenario in either_order team_of_one implicit \
// RUN:     stolen dialogue hundreds collective test_loop; do \
// RUN:   env WEFT_OPENMP_INTEGRATION=off not %weftrun -n $n -t 2 %t $scenario \
// RUN:   | FileCheck %s --check-prefix=OFF || exit; done; done
// OFF: stuck

#include "scenarios.h"

static void send_on(int tag) {
  int value = 1000 * rank_in(WORLD) + tag;
  MPI_Ssend(&value, 1, MPI_INT, place_in(WORLD).next, tag, MPI_COMM_WORLD);
}

static void receive(int tag) {
  int value;
  MPI_Recv(&value, 1, MPI_INT, place_in(WORLD).previous, tag, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  EXPECT(value == 1000 * place_in(WORLD).previous + tag);
}

static void either_order(Place me) {
#pragma omp task
  receive(0);
#pragma omp task
  send_on(0);
#pragma omp taskwait
#pragma omp task
  send_on(1);
#pragma omp task
  receive(1);
#pragma omp taskwait
}

static void implicit(Place me) {
#pragma omp task
  send_on(0);
  receive(0);
}

// Thread 1 takes thread 0's task, which then sends to thread 1's own rank.
static void stolen(Place me) {
  static _Atomic int started;
  int value = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (omp_get_thread_num() == 0) {
#pragma omp task
    {
      started = 1;
      EXPECT(omp_get_thread_num() == 1);
      send_on(0);
    }
    while (!started)
      usleep(100);
  } else {
    MPI_Irecv(&value, 1, MPI_INT, me.previous, 0, MPI_COMM_WORLD, &request);
  }
#pragma omp barrier
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT(omp_get_thread_num() == 0 || value == 1000 * me.previous);
}

// Neither task could run to its end on top of the other.
static void dialogue(Place me) {
#pragma omp task
  {
    receive(0);
    send_on(1);
    receive(2);
  }
#pragma omp task
  {
    send_on(0);
    receive(1);
    send_on(2);
  }
#pragma omp taskwait
}

static void hundreds(Place me) {
#pragma omp taskgroup
  {
#pragma omp taskloop nogroup grainsize(1)
    for (int tag = 0; tag < 400; ++tag)
      receive(tag);
#pragma omp task
    for (int tag = 0; tag < 400; ++tag)
      send_on(tag);
  }
}

// Rank 0 comes to the collective only when another rank's task has sent.
static void collective(Place me) {
  if (rank_in(WORLD) == 0)
    receive(0);
  if (me.next == 0) {
#pragma omp task
    send_on(0);
  }
  int last = rank_in(WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &last, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  EXPECT(me.next == (rank_in(WORLD) == last ? 0 : rank_in(WORLD) + 1));
}

static void test_loop(Place me) {
#pragma omp task
  send_on(0);
  for (int found = 0; !found;)
    MPI_Iprobe(me.previous, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  receive(0);
}

SCENARIOS_APART({"either_order", either_order, 2},
                {"team_of_one", either_order, 1}, {"implicit", implicit, 2},
                {"stolen", stolen, 2}, {"dialogue", dialogue, 2},
                {"hundreds", hundreds, 2}, {"collective", collective, 2},
                {"test_loop", test_loop, 2})
