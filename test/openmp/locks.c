// No other task starts while the running one holds a lock.
// RUN: %forkcc %s -o %t
// RUN: %run %t | FileCheck %s

#include "Inputs/mock.h"

static void report(const char *held) {
  int ran = 0;
#pragma omp task shared(ran)
  ran = 1;
  libomp->run_tasks(NULL);
  printf("%s: %s\n", held, ran ? "ran" : "waited");
#pragma omp taskwait
}

int main(void) {
  omp_lock_t lock;
  omp_nest_lock_t nest_lock;
  omp_init_lock(&lock);
  omp_init_nest_lock(&nest_lock);
  libomp->claim_next_team();
#pragma omp parallel num_threads(1)
  {
#pragma omp critical
    report("critical"); // CHECK: critical: waited
    omp_set_lock(&lock);
    report("lock"); // CHECK-NEXT: lock: waited
    omp_unset_lock(&lock);
    EXPECT(omp_test_lock(&lock) && !omp_test_lock(&lock));
    report("tested lock"); // CHECK-NEXT: tested lock: waited
    omp_unset_lock(&lock);
    omp_set_nest_lock(&nest_lock);
    EXPECT(omp_test_nest_lock(&nest_lock) == 2);
    omp_unset_nest_lock(&nest_lock);
    report("nest lock"); // CHECK-NEXT: nest lock: waited
    omp_unset_nest_lock(&nest_lock);
    report("nothing"); // CHECK-NEXT: nothing: ran

    // Of two parked tasks, a holder's taskwait resumes only its descendant.
#pragma omp task
    {
      receive(0);
      omp_set_lock(&lock);
      puts("sibling");
      omp_unset_lock(&lock);
    }
    libomp->run_tasks(NULL);
#pragma omp task if (0)
    {
#pragma omp task
      {
        receive(1);
        puts("child");
      }
      libomp->run_tasks(NULL);
      omp_set_lock(&lock);
      send(0);
      send(1);
#pragma omp taskwait
      omp_unset_lock(&lock);
    }
    // CHECK-NEXT: child
    // CHECK-NEXT: sibling
  }
}
