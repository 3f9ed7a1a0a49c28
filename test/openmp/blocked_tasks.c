// A task that is blocked in the library keeps no other task from running.
// RUN: %forkcc %s -o %t
// RUN: for threads in 1 2 3; do for policy in active passive; do \
// RUN:   env OMP_NUM_THREADS=$threads OMP_WAIT_POLICY=$policy \
// RUN:   OMP_MAX_TASK_PRIORITY=3 %run %t | FileCheck %s || exit; done; done
// RUN: env OMP_NUM_THREADS=2 KMP_GTID_MODE=1 %run %t | FileCheck %s
// RUN: %forkcc -fsanitize=address %s -o %t.asan
// RUN: env OMP_NUM_THREADS=2 %run %t.asan 2>&1 | FileCheck %s
// CHECK-NOT: {{.}}
// CHECK: no task was left blocked

#include "Inputs/mock.h"

#include <pthread.h>

enum { many = 300 }; // more than libomp queues before it throttles

static void either_order(int tag) {
#pragma omp task
  receive(tag);
#pragma omp task
  send(tag);
#pragma omp taskwait
#pragma omp task
  send(tag);
#pragma omp task
  receive(tag);
}

static void implicit_task_blocks(int tag) {
#pragma omp task priority(2)
  send(tag);
  receive(tag);
#pragma omp task
  send(tag);
  receive(tag);
}

// On one stack, the second task would bury the first, whichever came first.
static void dialogue(int tag) {
#pragma omp task
  {
    receive(tag);
    send(tag + 1);
    receive(tag + 2);
  }
#pragma omp task untied
  {
    send(tag);
    receive(tag + 1);
#pragma omp taskyield
    send(tag + 2);
  }
}

// The task that the taskgroup picks up waits for what follows the group.
static void wait_is_not_buried(int tag) {
#pragma omp task
  receive(tag + 1);
#pragma omp taskgroup
  {
#pragma omp task
    receive(tag);
#pragma omp task
    send(tag);
  }
  send(tag + 1);
}

// The parent sits in taskwait while its child needs the parent's sibling.
static void cousin_sends(int tag) {
#pragma omp task
  send(tag);
#pragma omp task
  {
#pragma omp task
    receive(tag);
#pragma omp taskwait
  }
}

static void long_chain(int tag) {
  for (int i = 0; i < many; ++i) {
#pragma omp task
    {
      receive(tag + i + 1);
      send(tag + i);
    }
  }
#pragma omp task
  send(tag + many);
  receive(tag);
}

static void dependences_hold(int tag) {
  int value = 0;
#pragma omp task depend(out : value) shared(value)
  {
    receive(tag);
    value = 1;
  }
  for (int i = 0; i < 2; ++i) {
#pragma omp task depend(mutexinoutset : value) shared(value)
    {
      int before = value;
#pragma omp task
      send(tag + 1);
      receive(tag + 1);
      value = before * 2;
    }
  }
#pragma omp task
  send(tag);
#pragma omp taskwait depend(in : value)
  EXPECT(value == 4);
}

// Nothing but the region's end waits for this grandchild.
static void detached_grandchild(int tag) {
#pragma omp task
  {
    omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : mail[tag])
    {
      STORE(current->event, event);
      wake(current);
    }
#pragma omp task depend(in : mail[tag])
    ADD(current->team->entered, -1);
  }
}

// The successor becomes ready in a poll, perhaps just before a sleep, while the
// primary thread helps nobody.
static void released_by_poll(int tag) {
  int last = omp_get_num_threads() - 1;
  if (current->number == last) {
    omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : mail[tag])
    {
      STORE(current->event, event);
      wake(current);
    }
#pragma omp task depend(in : mail[tag])
    send(0);
  }
  if (current->number == 0)
    receive(0);
}

static void *fulfil(void *event) {
  usleep(1000);
  libomp->fulfill_event((uintptr_t)event);
  return NULL;
}

// libomp queues the rest of such a task on thread 0, whoever created it.
static void fulfilled_from_outside(int tag) {
  for (int holds_lock = 0; holds_lock < 2; ++holds_lock) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    if (holds_lock)
      omp_set_lock(&lock);
    omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : mail[tag])
    {
    }
#pragma omp task depend(in : mail[tag])
    send(tag);
    pthread_t outsider;
    pthread_create(&outsider, NULL, fulfil, (void *)event);
#pragma omp taskwait
    pthread_join(outsider, NULL);
    if (holds_lock)
      omp_unset_lock(&lock);
    omp_destroy_lock(&lock);
    receive(tag);
  }
  // No thread helps out from the barrier meanwhile.
  ADD(current->team->entered, 1);
  while (LOAD(current->team->entered) % omp_get_num_threads() != 0)
    usleep(100);
}

// The inner region must not wait for the outer one's task.
static void inner_region(int tag) {
#pragma omp task
  receive(tag + 1);
#pragma omp parallel num_threads(1)
  either_order(tag);
#pragma omp task
  {
#pragma omp parallel num_threads(1)
    either_order(tag + 2);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
      either_order(tag + 3);
  }
  send(tag + 1);
}

static void yields_in_a_loop(int tag) {
#pragma omp task
  send(tag);
#pragma omp task
  {
    while (!LOAD(mail[tag])) {
#pragma omp taskyield
    }
    receive(tag);
  }
}

static struct team *run(void (*scenario)(int tag), int creators) {
  libomp->claim_next_team();
#pragma omp parallel
  for (int round = 0; round < 2; ++round) {
#pragma omp barrier
    if (omp_get_thread_num() < creators)
      scenario(omp_get_thread_num() * (many + 1));
  }
  for (int tag = 0; tag < most_tags; ++tag)
    EXPECT(!mail[tag]);
  return &teams[teams_forked - 1];
}

int main(void) {
  omp_set_max_active_levels(2);
  int size = omp_get_max_threads();
  // With one creator, the other threads steal; with all, none can.
  const int creator_counts[] = {1, size};
  for (int i = 0; i < 2; ++i) {
    int creators = creator_counts[i];
    run(either_order, creators);
    run(implicit_task_blocks, creators);
    run(dialogue, creators);
    run(wait_is_not_buried, creators);
    run(cousin_sends, creators);
    run(long_chain, creators);
    run(dependences_hold, creators);
    run(inner_region, creators);
    run(yields_in_a_loop, creators);
    EXPECT(run(detached_grandchild, creators)->entered == size - 2 * creators);
  }
  run(released_by_poll, size);
  run(fulfilled_from_outside, size);
  puts("no task was left blocked");
}
