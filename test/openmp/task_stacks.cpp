// The stacks of tasks: their size, their guard, their number, and the C++
// exceptions that are in flight on them.
// RUN: %forkxx %s -o %t
// RUN: env OMP_STACKSIZE=2M %run %t | FileCheck %s
// RUN: env OMP_STACKSIZE=256K not %run bash -c '%t; exit $?'

#include "Inputs/mock.h"

#include <algorithm>

static int use_stack(int kilobytes) {
  volatile char frame[1024] = {1};
  return kilobytes == 1 ? 1 : use_stack(kilobytes - 1) + frame[0];
}

static void block_in_handler(int tag) {
  try {
    try {
      throw tag;
    } catch (...) {
      send(1 - tag);
      receive(tag);
      libomp->run_tasks(nullptr);
      throw;
    }
  } catch (int thrown) {
    EXPECT(thrown == tag);
  }
}

int main() {
  int used = 0, done = 0, longest_queue = 0;
  libomp->claim_next_team();
#pragma omp parallel num_threads(1)
  {
#pragma omp task
    used = use_stack(1024);
    for (int tag = 0; tag < 2; ++tag) {
#pragma omp task
      block_in_handler(tag);
    }
#pragma omp taskwait

    for (int created = 1; created <= 40000; ++created) {
#pragma omp task
      ++done;
      longest_queue = std::max(longest_queue, created - done);
    }
  }
  printf("%d KiB of stack\n", used); // CHECK: 1024 KiB of stack
  printf("%d tasks, at most %d queued\n", done, longest_queue);
  // CHECK-NEXT: 40000 tasks, at most 16383 queued
}
