// A repeated region's threads agree on their task queues, whatever came before.
// RUN: %forkcc %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: env KMP_HOT_TEAMS_MODE=1 %run %t | FileCheck %s
// RUN: env OMP_CANCELLATION=true %run %t | FileCheck %s
// CHECK: 300 tasks were taken by workers

#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int taken;

// Each barrier changes the queues in use. With the wrong ones, it hangs.
static void hand_task_to_a_worker(int size, int barriers) {
  const int before = taken;
#pragma omp parallel num_threads(size)
  {
#pragma omp masked
    {
#pragma omp task
      taken += omp_get_thread_num() != 0;
      while (taken == before)
        sched_yield();
    }
    for (int i = 0; i < barriers; ++i) {
#pragma omp barrier
    }
  }
}

int main(void) {
  for (int round = 0; round < 300; ++round) {
    if (round % 7 == 0)
      omp_set_num_threads(1 + round % 3);
    if (round % 11 == 0) {
#pragma omp teams num_teams(2)
#pragma omp parallel
      sched_yield();
    }
    hand_task_to_a_worker(2 + round / 5 % 2, round % 3);
  }
  printf("%d tasks were taken by workers\n", taken);
}
