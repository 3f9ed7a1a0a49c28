// ThreadSanitizer, with Archer, follows tasks that are parked and resumed: it
// passes a clean program and reports its racy twin.
// RUN: %forkcc -g -fsanitize=thread %s -o %t
// RUN: export TSAN_OPTIONS=ignore_noninstrumented_modules=1
// RUN: %run %t 2>&1 | FileCheck %s
// RUN: not %run %t racy 2>&1 | FileCheck %s --check-prefix=RACY
// CHECK-NOT: {{.}}
// CHECK: sum 40
// RACY: data race
// RACY: Location is global 'unguarded'

#include "Inputs/mock.h"

static int unguarded;

int main(int argc, char **argv) {
  (void)argv;
  int sum = 0;
  libomp->claim_next_team();
#pragma omp parallel num_threads(2) reduction(+ : sum)
  {
    int first = 20 * omp_get_thread_num(), values[20];
    for (int i = 0; i < 20; ++i) {
#pragma omp task shared(values)
      {
        receive(first + i);
        values[i] = 1;
        if (argc > 1)
          ++unguarded;
      }
    }
    // Neither thread may get ahead, or Archer would order their tasks.
#pragma omp task
    {
      send(100 + first);
      receive(120 - first);
      for (int i = 0; i < 20; ++i)
        send(first + i);
    }
    while (libomp->run_tasks(NULL))
      ;
#pragma omp taskwait
    for (int i = 0; i < 20; ++i)
      sum += values[i];
  }
  printf("sum %d\n", sum);
}
