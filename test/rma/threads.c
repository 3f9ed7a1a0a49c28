// The threads of one rank use a window at once. Whichever of them flushes or
// ends the epoch does so for all, and their accumulates keep the order that the
// program gives them.
// RUN: %if !{{sanitize-.*}} %{ %mpicc -pthread %s -o %t %}
// RUN: %if !{{sanitize-.*}} %{ %weftexec -n 2 %t | grep -c passed | grep -x 2 %}
// RUN: %if !{{sanitize-.*}} %{ env MPIR_CVAR_NOLOCAL=1 WEFT_NETWORK=simulated:2 %weftexec -n 2 %t | grep -c passed | grep -x 2 %}
// RUN: %if !{{sanitize-.*}} %{ env MPIR_CVAR_NOLOCAL=1 WEFT_NETWORK=simulated:1 %weftexec -n 2 %t | grep -c passed | grep -x 2 %}

// Inner teams, between two processes of a node. Each thread has its channel.
// RUN: %weftcc -DCLAUSE %s -o %t.clause
// RUN: %mpiexec -n 2 %t.clause | grep -c passed | grep -x 2
// RUN: env MPIR_CVAR_NOLOCAL=1 WEFT_STATS=json %weftrun -n 2 -t 1 %t.clause 2>&1 | FileCheck %s
// CHECK-COUNT-3: "vci.{{[1-9]}}": {{[1-9][0-9][0-9]}}

#include "expect.h"

#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef CLAUSE
#include <omp.h>
#endif

enum { threads = 4, shorts = 40, length = 20000, rounds = 12 };
enum Epoch { FLUSH, LOCK, FENCE, START, EPOCHS };

static struct {
  int last;
  int values[threads][shorts + length];
} memory;
static int sent[threads][shorts + length];
static MPI_Win window;
static MPI_Group peers;
static int peer;
static pthread_barrier_t barrier;

// One thread at a time, and each time another.
static bool is_chosen(int thread, int round) {
  pthread_barrier_wait(&barrier);
  return thread == round % threads;
}

static void open_epoch(enum Epoch epoch) {
  if (epoch == FLUSH) {
    MPI_Win_lock_all(0, window);
  } else if (epoch == LOCK) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window);
  } else if (epoch == FENCE) {
    MPI_Win_fence(0, window);
  } else {
    MPI_Win_post(peers, 0, window);
    MPI_Win_start(peers, 0, window);
  }
}

static void end_epoch_and_check(enum Epoch epoch, int round) {
  if (epoch == FLUSH) {
    MPI_Win_flush(peer, window);
  } else if (epoch == LOCK) {
    MPI_Win_unlock(peer, window);
  } else if (epoch == FENCE) {
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  } else {
    MPI_Win_complete(window);
    MPI_Win_wait(window);
  }
  if (epoch <= LOCK)
    MPI_Barrier(MPI_COMM_WORLD);
  EXPECT(memcmp(memory.values, sent, sizeof sent) == 0);
  EXPECT_EQUAL(memory.last, round * threads + threads - 1);
  if (epoch == FLUSH)
    MPI_Win_unlock_all(window);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void *work(void *argument) {
  const int thread = (int)(intptr_t)argument;
  int *const own = sent[thread];
  const MPI_Aint start = 1 + thread * (shorts + length);
  for (int round = 0; round < rounds * EPOCHS; ++round) {
    const enum Epoch epoch = round / rounds;
    if (is_chosen(thread, round))
      open_epoch(epoch);
    pthread_barrier_wait(&barrier);
    for (int index = 0; index < shorts + length; ++index)
      own[index] = round + thread + index;
    MPI_Request request;
    MPI_Rput(own + shorts, length, MPI_INT, peer, start + shorts, length,
             MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    const int mark = round * threads + thread;
    for (int turn = 0; turn < threads; ++turn)
      if (is_chosen(thread, turn))
        MPI_Accumulate(&mark, 1, MPI_INT, peer, 0, 1, MPI_INT, MPI_REPLACE,
                       window);
    for (int index = 0; index < shorts; ++index)
      MPI_Put(own + index, 1, MPI_INT, peer, start + index, 1, MPI_INT, window);
    if (is_chosen(thread, round + 1))
      end_epoch_and_check(epoch, round);
    pthread_barrier_wait(&barrier);
  }
  return NULL;
}

static void run_rank(void) {
  MPI_Group all;
  MPI_Comm_rank(MPI_COMM_WORLD, &peer);
  peer = 1 - peer;
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  MPI_Group_incl(all, 1, &peer, &peers);
  MPI_Win_create(&memory, sizeof memory, sizeof(int), MPI_INFO_NULL,
                 MPI_COMM_WORLD, &window);
  pthread_barrier_init(&barrier, NULL, threads);
#ifdef CLAUSE
#pragma omp parallel num_threads(threads)
  work((void *)(intptr_t)omp_get_thread_num());
#else
  pthread_t started[threads];
  for (intptr_t thread = 0; thread < threads; ++thread)
    pthread_create(&started[thread], NULL, work, (void *)thread);
  for (int thread = 0; thread < threads; ++thread)
    pthread_join(started[thread], NULL);
#endif
  MPI_Win_free(&window);
  MPI_Group_free(&peers);
  MPI_Group_free(&all);
  fputs("passed\n", stdout);
}

int main(void) {
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
#ifdef CLAUSE
  omp_set_max_active_levels(2);
#pragma omp parallel mpi num_threads(1)
#endif
  run_rank();
  MPI_Finalize();
}
