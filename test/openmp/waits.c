// A thread polls in every OpenMP wait, and is woken if it slept.
// RUN: %forkcc %s -o %t
// RUN: for setting in OMP_WAIT_POLICY={active,passive} \
// RUN:     KMP_BLOCKTIME={0,1,infinite} KMP_FORCE_REDUCTION=tree; do \
// RUN:   env $setting %run %t | FileCheck %s || exit; done
// RUN: for pattern in linear tree hierarchical dist; do \
// RUN:   for time in 0 infinite; do env KMP_BLOCKTIME=$time \
// RUN:     KMP_{FORKJOIN,PLAIN,REDUCTION}_BARRIER_PATTERN=$pattern,$pattern \
// RUN:     %run %t | FileCheck %s || exit; done; done
// CHECK: every wait answered

#include "Inputs/mock.h"

enum { size = 3 };

// Long enough for a thread with a short block time to fall asleep.
static void pause_briefly(void) { usleep(3000); }

// Each thread in turn is late, and pings the others in their wait.
static void ping_others(int late, int construct) {
  if (omp_get_thread_num() != late)
    return;
  pause_briefly();
  for (int i = 0; i < size; ++i)
    while (i != late && ping(peer(i)) != construct)
      ; // it was still in the previous wait
}

static void barriers(void) {
  for (int late = 0; late < size; ++late) {
    int sum = 0;
    libomp->claim_next_team();
#pragma omp parallel num_threads(size)
    {
      ping_others(late, kmp_hooks_wait_barrier);
#pragma omp barrier
#pragma omp for reduction(+ : sum) schedule(static, 1)
      for (int i = 0; i < size; ++i) {
        ping_others(late, kmp_hooks_wait_barrier);
        ++sum;
      }
      ping_others(late, kmp_hooks_wait_join);
    }
    EXPECT(sum == size);
  }
}

// Makes a task that another thread takes, and that waits for its creator.
static void ping_creator(int construct, int *dependence) {
#pragma omp task depend(out : *dependence)
  {
    send(0);
    while (ping(current) != construct)
      ;
  }
  // libomp may let a passive thread fall asleep just as a task arrives.
  while (!LOAD(mail[0]))
    wake(peer(0));
  spin_for(0);
}

static void task_waits(void) {
  int dependence;
  libomp->claim_next_team();
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    ping_creator(kmp_hooks_wait_taskwait, &dependence);
#pragma omp taskwait
#pragma omp taskgroup
    ping_creator(kmp_hooks_wait_taskgroup, &dependence);
    ping_creator(kmp_hooks_wait_other, &dependence);
#pragma omp taskwait depend(in : dependence)
  }
}

static void hold_up_other_thread(int tag) {
  send(tag);
  while (ping(peer(1)) != kmp_hooks_wait_other)
    ;
}

static void spins(omp_sync_hint_t hint) {
  omp_lock_t lock;
  omp_init_lock_with_hint(&lock, hint);
  libomp->claim_next_team();
#pragma omp parallel num_threads(2)
  {
    int is_first = omp_get_thread_num() == 0;
    if (!is_first)
      spin_for(1);
    omp_set_lock(&lock);
    if (is_first)
      hold_up_other_thread(1);
    omp_unset_lock(&lock);

    if (!is_first)
      spin_for(2);
#pragma omp critical
    if (is_first)
      hold_up_other_thread(2);

#pragma omp barrier
#pragma omp for ordered schedule(static, 1)
    for (int i = 0; i < 2; ++i) {
#pragma omp ordered
      if (is_first)
        hold_up_other_thread(3);
    }

#pragma omp for ordered(1) schedule(static, 1)
    for (int i = 0; i < 2; ++i) {
#pragma omp ordered depend(sink : i - 1)
      if (is_first)
        hold_up_other_thread(3);
#pragma omp ordered depend(source)
    }
  }
  omp_destroy_lock(&lock);
}

int main(void) {
  barriers();
  task_waits();
  spins(omp_sync_hint_contended);
  spins(omp_sync_hint_uncontended);
  puts("every wait answered");
}
