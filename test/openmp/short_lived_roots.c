// What libomp allocated on an application's thread stays valid after the thread
// has ended: tasks that workers freed, dependences, and memory from omp_alloc.
// RUN: %forkcc %s -o %t
// RUN: env MALLOC_PERTURB_=165 MALLOC_MMAP_THRESHOLD_=65536 KMP_BLOCKTIME=0 %run %t | FileCheck %s

#include "expect.h"

#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { rounds = 40, tasks = 6 };

static void *work(void *argument) {
  int *done = omp_alloc(sizeof(int), omp_default_mem_alloc);
  *done = 0;
#pragma omp parallel num_threads(3)
#pragma omp masked
  for (int i = 0; i < tasks; ++i) {
#pragma omp task depend(inout : done[0])
    {
      usleep(20);
      ++*done;
    }
  }
  *(int **)argument = done;
  return NULL;
}

int main(void) {
  for (int round = 0; round < rounds; ++round) {
    int *own = NULL, *other = NULL;
    pthread_t thread;
    work(&own);
    EXPECT(pthread_create(&thread, NULL, work, (void *)&other) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);
    EXPECT(*own == tasks && *other == tasks);
    omp_free(own, omp_default_mem_alloc);
    omp_free(other, omp_default_mem_alloc);
    // libomp ends and starts again.
    if (round == rounds / 2)
      EXPECT(omp_pause_resource_all(omp_pause_hard) == 0);
  }
  puts("done"); // CHECK: done
}
