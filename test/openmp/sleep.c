// The library decides how long a waiting thread may sleep.
// RUN: %forkcc %s -o %t
// RUN: env KMP_BLOCKTIME=0 %run %t | FileCheck %s

#include "Inputs/mock.h"

#include <pthread.h>

// Runs `check` against a thread that has gone to sleep in a barrier.
static void with_sleeper(void (*check)(struct member *)) {
  libomp->claim_next_team();
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 1) {
      while (!LOAD(peer(0)->sleeps))
        usleep(100);
      usleep(20000);
      check(peer(0));
    }
#pragma omp barrier
  }
}

static void stays_asleep_until_woken(struct member *sleeper) {
  STORE(sleeper->pinged, 1);
  usleep(20000);
  printf("unbounded: %s\n", LOAD(sleeper->pinged) ? "asleep" : "awake");
  ping(sleeper);
  puts("woken");
}

static void wakes_by_itself(struct member *sleeper) {
  ping(sleeper);
  puts("bounded: awake");
}

static void *sleep_and_exit(void *unused) {
  with_sleeper(stays_asleep_until_woken);
  return unused;
}

int main(void) {
  omp_set_num_threads(2);
  pthread_t root;
  pthread_create(&root, NULL, sleep_and_exit, NULL);
  pthread_join(root, NULL);
  // CHECK: unbounded: asleep
  // CHECK-NEXT: woken
  wake(&teams[0].members[0]); // its thread no longer exists

  longest_sleep_ns = 1000000;
  wakes_sleepers = 0;
  with_sleeper(wakes_by_itself);
  // CHECK-NEXT: bounded: awake
}
