// A rank that waits in OpenMP lets a synchronous send to it finish.
// RUN: %weftcc %s -o %t
// RUN: for setting in OMP_WAIT_POLICY={active,passive} \
// RUN:     KMP_BLOCKTIME={0,infinite}; do \
// RUN:   env $setting %in_layouts "1x2 2x2" %t || exit; done

// RUN: for n in 1 2; do \
// RUN:   for wait in barrier taskwait taskgroup critical join; do \
// RUN:     env WEFT_OPENMP_INTEGRATION=off not %weftrun -n $n -t 2 %t $wait \
// RUN:     | FileCheck %s --check-prefix=OFF || exit; done; done
// OFF: stuck

#include "scenarios.h"

// Thread 0 receives from a thread 1, in the other process if there is one.
enum { count = 1 << 18 };
static int outgoing[count], incoming[count];

static MPI_Request post_receive(void) {
  MPI_Request request;
  incoming[count - 1] = -1;
  MPI_Irecv(incoming, count, MPI_INT, place_in(WORLD).previous, 0,
            MPI_COMM_WORLD, &request);
  return request;
}

static void send_late(void) {
  usleep(30000); // the receiver has had time to fall asleep
  outgoing[count - 1] = rank_in(WORLD);
  MPI_Ssend(outgoing, count, MPI_INT, place_in(WORLD).next, 0, MPI_COMM_WORLD);
}

static void finish_receive(MPI_Request request) {
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT(incoming[count - 1] == place_in(WORLD).previous);
}

static void barrier(Place me) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (omp_get_thread_num() == 0)
    request = post_receive();
  else
    send_late();
#pragma omp barrier
  if (omp_get_thread_num() == 0)
    finish_receive(request);
}

static _Atomic omp_event_handle_t sent;

static void make_task_that_ends_once_sent(void) {
  omp_event_handle_t event = 0;
#pragma omp task detach(event)
  {
  }
  sent = event;
}

static void send_and_end_task(void) {
  send_late();
  while (!sent)
    usleep(100);
  omp_event_handle_t event = sent;
  sent = 0;
  omp_fulfill_event(event);
}

static void taskwait(Place me) {
  if (omp_get_thread_num() == 0) {
    MPI_Request request = post_receive();
    make_task_that_ends_once_sent();
#pragma omp taskwait
    finish_receive(request);
  } else {
    send_and_end_task();
  }
}

static void taskgroup(Place me) {
  if (omp_get_thread_num() == 0) {
    MPI_Request request = post_receive();
#pragma omp taskgroup
    make_task_that_ends_once_sent();
    finish_receive(request);
  } else {
    send_and_end_task();
  }
}

static void critical(Place me) {
  static _Atomic int occupied;
  if (omp_get_thread_num() == 0) {
    MPI_Request request = post_receive();
    while (!occupied)
      usleep(100);
#pragma omp critical
    occupied = 0;
    finish_receive(request);
  } else {
#pragma omp critical
    {
      occupied = 1;
      send_late();
    }
  }
}

static void join(Place me) {
  if (omp_get_thread_num() == 0) {
    omp_event_handle_t event = 0;
    MPI_Request request = post_receive();
#pragma omp task detach(event) depend(out : incoming)
    ompx_mpi_detach(1, &request, event);
#pragma omp task depend(in : incoming)
    EXPECT(incoming[count - 1] == me.previous);
  } else {
    send_late();
  }
}

SCENARIOS_APART({"barrier", barrier, 2}, {"taskwait", taskwait, 2},
                {"taskgroup", taskgroup, 2}, {"critical", critical, 2},
                {"join", join, 2})
