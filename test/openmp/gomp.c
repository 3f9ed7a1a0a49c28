// Code from gcc reaches the hooks through libomp's GOMP entry points.
// REQUIRES: gcc
// RUN: gcc -fopenmp -I%{source}/test/support -idirafter %{build}/include \
// RUN:   -c %s -o %t.o
// RUN: %forkcc %t.o -o %t
// RUN: %run %t | FileCheck %s
// CHECK: 6 teams, 6 joined

#include "Inputs/mock.h"

int main(void) {
  for (int size = 1; size <= 3; ++size) {
    libomp->claim_next_team();
#pragma omp parallel for num_threads(size) schedule(dynamic)
    for (int i = 0; i < 8; ++i)
      EXPECT(current->number == omp_get_thread_num());

    libomp->claim_next_team();
#pragma omp parallel num_threads(size)
    {
      struct member *creator = current;
#pragma omp taskloop num_tasks(4) nogroup
      for (int i = 0; i < 4; ++i) {
        receive(4 * creator->number + i);
        EXPECT(current == creator);
      }
#pragma omp task
      for (int i = 0; i < 4; ++i)
        send(4 * current->number + i);
    }
    EXPECT(!current);
  }
  printf("%d teams, %d joined\n", teams_forked, teams_joined);
}
