// A flow has gone from one thread to another, and its sender still delivers to
// the first, which has stopped calling MPI. The three take their steps by a
// counter in memory, so that no wait in MPI helps them along.
// RUN: %weftcc %s -o %t
// RUN: for case in seldom_probe gap late_cancel; do %weftrun -n 1 -t 2 %t $case || exit; done

#include "expect.h"

#include <mpi.h>
#include <omp.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

// Rank 0 sends. Each of rank 1's two threads first receives its own number as
// a tag, and then the heir takes over the other's.
enum role { heir, former, sender };
// Enough for a thread to get a flow, or to keep its lock.
enum { many_calls = 1500 };

static atomic_int steps_taken;
static _Thread_local int steps_passed;
static _Thread_local enum role role;

static void await_step(int step) {
  for (int naps = 0; steps_taken < step; ++naps) {
    EXPECT(naps < 50000);
    usleep(100);
  }
}

// All three threads run through the same steps, and one of them acts in each.
#define STEP(actor, ...)                                                       \
  do {                                                                         \
    await_step(steps_passed++);                                                \
    if (role == (actor)) {                                                     \
      __VA_ARGS__;                                                             \
      ++steps_taken;                                                           \
    }                                                                          \
  } while (0)

static void send(int tag) {
  MPI_Send(NULL, 0, MPI_INT, 1, tag, MPI_COMM_WORLD);
}

static MPI_Request offer(int tag) {
  MPI_Request request;
  MPI_Issend(NULL, 0, MPI_INT, 1, tag, MPI_COMM_WORLD, &request);
  return request;
}

static MPI_Request post(int tag) {
  MPI_Request request;
  MPI_Irecv(NULL, 0, MPI_INT, 0, tag, MPI_COMM_WORLD, &request);
  return request;
}

// Returns whether it was cancelled.
static int finish(MPI_Request request) {
  MPI_Status status;
  int is_cancelled;
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &is_cancelled);
  return is_cancelled;
}

static int probe(int tag) {
  int flag;
  MPI_Iprobe(0, tag, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
  return flag;
}

static void probe_often(int tag) {
  for (int call = 0; call < many_calls; ++call)
    probe(tag);
}

static void keep_lock(void) {
  MPI_Request request;
  for (int call = 0; call < many_calls; ++call) {
    MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
  }
}

static void move_flow(void) {
  for (int round = 0; round < 4; ++round)
    for (enum role each = heir; each <= former; ++each) {
      STEP(each, probe_often(each));
      STEP(sender, probe(0), send(each));
      STEP(each, finish(post(each)));
    }
  STEP(sender, probe(0));
  STEP(heir, probe_often(former));
  // The progress thread stops watching.
  STEP(former, usleep(50000), keep_lock());
}

static void probe_seldom(void) {
  for (int calls = 0; !probe(former); usleep(1000))
    EXPECT(++calls < 8);
}

// A program that polls between long steps of work soon sees the message.
static void seldom_probe(void) {
  STEP(sender, send(former));
  STEP(heir, probe_seldom(), finish(post(former)));
}

// The sender learns of the move between two messages, and waits for the second.
static void gap(void) {
  MPI_Request first, second;
  STEP(sender, probe(0), send(former));
  STEP(heir, finish(post(former)), first = post(former), second = post(former));
  STEP(former, keep_lock());
  STEP(sender, send(former), probe(0), finish(offer(former)));
  STEP(heir, finish(first), finish(second));
}

// A cancellation that comes too late leaves the request's next send alone.
static void late_cancel(void) {
  MPI_Request request;
  STEP(sender, request = offer(former));
  STEP(heir, finish(post(former)));
  STEP(former, keep_lock());
  STEP(sender, MPI_Cancel(&request), finish(request), request = offer(heir));
  STEP(heir, probe_often(former), EXPECT(probe(heir)), finish(post(heir)));
  STEP(sender, EXPECT(!finish(request)));
}

static void play(enum role own, const char *name) {
  role = own;
  move_flow();
  if (strcmp(name, "seldom_probe") == 0)
    seldom_probe();
  else if (strcmp(name, "gap") == 0)
    gap();
  else
    late_cancel();
  await_step(steps_passed);
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  omp_set_max_active_levels(2);
#pragma omp parallel mpi
  if (omp_get_thread_num() == 0) {
    play(sender, argv[1]);
  } else {
#pragma omp parallel num_threads(2)
    play(omp_get_thread_num(), argv[1]);
  }
  MPI_Finalize();
}
