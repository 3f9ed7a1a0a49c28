// Among many parked tasks, one that names what it waits for gets few turns.
// RUN: %forkcc %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: 256 rounds over 100 tasks: 200 turns
// CHECK-NEXT: the task that was ready finished in the next round

#include "Inputs/mock.h"

enum { tasks = 100, rounds = 256 };

int main(void) {
  char done[tasks] = {0};
  int turns = 0, finished = 0;
  libomp->claim_next_team();
#pragma omp parallel num_threads(1)
  {
    for (int i = 0; i < tasks; ++i) {
#pragma omp task
      {
        for (; !done[i]; ++turns)
          libomp->run_tasks(&done[i]);
        ++finished;
      }
    }
    while (libomp->run_tasks(NULL))
      ;
    turns = 0;
    for (int round = 0; round < rounds; ++round)
      libomp->run_tasks(NULL);
    printf("%d rounds over %d tasks: %d turns\n", rounds, tasks, turns);

    done[42] = 1;
    EXPECT(libomp->run_tasks(NULL) && finished == 1);
    puts("the task that was ready finished in the next round");
    for (int i = 0; i < tasks; ++i)
      done[i] = 1;
  }
}
