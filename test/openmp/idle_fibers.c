// The stacks that threads no longer need are left to other threads, so that the
// limit on stacks counts only tasks that are blocked.
// RUN: %forkcc %s -o %t
// RUN: env OMP_STACKSIZE=64K %run %t 2>&1 | FileCheck %s --implicit-check-not=Warning

#include "Inputs/mock.h"

enum { documented_limit = 16384, each_thread = 100 };

static int turn;

static void block_tasks(int count) {
  int started = 0;
  for (int i = 0; i < count; ++i) {
#pragma omp task shared(started)
    {
      static const char never_set = 0;
      ++started;
      // NOLINTNEXTLINE(bugprone-infinite-loop): the other tasks count
      while (started < count)
        libomp->run_tasks(&never_set);
    }
    libomp->run_tasks(NULL);
  }
#pragma omp taskwait
}

static void wait_for_turn(int wanted) {
  while (LOAD(turn) != wanted)
    usleep(1000);
}

int main(void) {
  libomp->claim_next_team();
#pragma omp parallel num_threads(most_members)
  {
    wait_for_turn(omp_get_thread_num());
    block_tasks(each_thread);
    ADD(turn, 1);
    if (omp_get_thread_num() == 0) {
      wait_for_turn(most_members);
      block_tasks(documented_limit);
      ADD(turn, 1);
    }
    wait_for_turn(most_members + 1);
  }
  puts("done"); // CHECK: done
}
