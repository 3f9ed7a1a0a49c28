// run_tasks finds a task of its context in another thread's queue, behind a
// task that it must leave there.
// RUN: %forkcc %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: thread 0 ran the task of member 0
// CHECK-NEXT: the task of member 1 ran afterwards

#include "Inputs/mock.h"

enum { detached, queued, found };

int main(void) {
  omp_event_handle_t event;
  libomp->claim_next_team();
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
#pragma omp task detach(event) depend(out : event)
    {
    }
#pragma omp task depend(in : event)
    {
      printf("thread %d ran the task of member %d\n", omp_get_thread_num(),
             current->number);
      send(found);
      send(found);
    }
    EXPECT(libomp->run_tasks(NULL));
    send(detached);
    spin_for(queued);
    receive(found);
  } else {
#pragma omp task
    printf("the task of member %d ran afterwards\n", current->number);
    spin_for(detached);
    omp_fulfill_event(event); // queues the successor on this thread
    send(queued);
    spin_for(found);
  }
}
