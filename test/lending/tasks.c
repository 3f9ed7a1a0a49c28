// Under WEFT_LEND, a rank that waits in MPI runs the tasks of others, and gets
// its thread back whatever they wait for.
// REQUIRES: two-cpus
// RUN: %weftcc %s -o %t
// RUN: env WEFT_LEND=1 %in_layouts "1x2" %t
// RUN: not %weftrun -n 1 -t 2 %t 2>&1 | FileCheck %s --check-prefix=OFF
// OFF: no task was borrowed

#include "Inputs/meeting.h"
#include "scenarios.h"

static int started, finished;

// Rank 0 reaches no scheduling point until rank 1 has taken the task.
static void wait_until_borrowed(void) {
  if (getenv("WEFT_LEND") == NULL) {
    usleep(20000);
    puts(LOAD(started) ? "a task was borrowed" : "no task was borrowed");
    fflush(stdout);
    _exit(1);
  }
  AWAIT(LOAD(started));
  STORE(started, 0);
}

static void task_acts_as_its_creator(Place place) {
  if (place.rank != 0)
    return;
#pragma omp task
  {
    EXPECT_EQUAL(omp_get_thread_num(), 1);
    EXPECT_EQUAL(world_rank(), 0);
    STORE(started, 1);
  }
  wait_until_borrowed();
#pragma omp taskwait
}

static void taskloop_is_shared(Place place) {
  if (place.rank != 0)
    return;
  long sum = 0;
#pragma omp taskloop num_tasks(8) reduction(+ : sum)
  for (int i = 0; i < 8; ++i) {
    if (omp_get_thread_num() != 0)
      STORE(started, 1);
    AWAIT(LOAD(started));
    sum += i + world_rank();
  }
  STORE(started, 0);
  EXPECT_EQUAL(sum, 28);
}

// Rank 1 lends its thread in its first call, and the task needs its second.
static void answer_after_waiting(void) {
  await_rank(0, 1);
  signal_rank(0, 2);
}

static void task_waits_for_its_lender(Place place) {
  if (place.rank == 1)
    return answer_after_waiting();
#pragma omp task
  {
    STORE(started, 1);
    signal_rank(1, 1);
    await_rank(1, 2);
  }
  wait_until_borrowed();
#pragma omp taskwait
}

static void task_holds_a_lock_that_its_lender_wants(Place place) {
  static int inside;
  if (place.rank == 1) {
    answer_after_waiting();
#pragma omp critical
    EXPECT(!inside);
    return;
  }
#pragma omp task
#pragma omp critical
  {
    inside = 1;
    STORE(started, 1);
    signal_rank(1, 1);
    await_rank(1, 2);
    inside = 0;
  }
  wait_until_borrowed();
#pragma omp taskwait
}

#define TASK_WAITS_FOR_LOCK(name, hint)                                        \
  static void name(Place place) {                                              \
    if (place.rank == 1)                                                       \
      return answer_after_waiting();                                           \
    omp_lock_t lock;                                                           \
    omp_init_lock_with_hint(&lock, hint);                                      \
    omp_set_lock(&lock);                                                       \
    _Pragma("omp task shared(lock)") {                                         \
      STORE(started, 1);                                                       \
      omp_set_lock(&lock);                                                     \
      omp_unset_lock(&lock);                                                   \
    }                                                                          \
    wait_until_borrowed();                                                     \
    signal_rank(1, 1);                                                         \
    await_rank(1, 2);                                                          \
    omp_unset_lock(&lock);                                                     \
    _Pragma("omp taskwait") omp_destroy_lock(&lock);                           \
  }
TASK_WAITS_FOR_LOCK(task_waits_for_queuing_lock, omp_sync_hint_none)
TASK_WAITS_FOR_LOCK(task_waits_for_spin_lock, omp_sync_hint_uncontended)

static void messages_move_while_the_task_computes(Place place) {
  if (place.rank == 1)
    return await_rank(0, 1);
#pragma omp task
  {
    STORE(started, 1);
    AWAIT(LOAD(finished));
  }
  wait_until_borrowed();
  signal_rank(1, 1);
  STORE(finished, 1);
#pragma omp taskwait
}

static void lock_holder_borrows_nothing(Place place) {
  static int holds;
  if (place.rank == 1) {
#pragma omp critical(held)
    {
      STORE(holds, 1);
      await_rank(0, 1);
    }
    return;
  }
  AWAIT(LOAD(holds));
#pragma omp task
#pragma omp critical(held)
  STORE(started, 1);
  usleep(20000);
  signal_rank(1, 1);
#pragma omp taskwait
}

SCENARIOS(task_acts_as_its_creator, taskloop_is_shared,
          task_waits_for_its_lender, task_holds_a_lock_that_its_lender_wants,
          task_waits_for_queuing_lock, task_waits_for_spin_lock,
          messages_move_while_the_task_computes, lock_holder_borrows_nothing)
