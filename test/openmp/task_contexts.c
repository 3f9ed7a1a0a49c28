// A task acts in the context of its creator, whichever thread runs it.
// RUN: %forkcc %s -o %t
// RUN: env OMP_MAX_TASK_PRIORITY=2 %run %t | FileCheck %s
// CHECK: all tasks ran as their creator

#include "Inputs/mock.h"

static int checked;

static void expect_creator(const struct member *creator) {
  EXPECT(current == creator && LOAD(creator->shared));
  ADD(checked, 1);
}

static void expect_stolen_from(const struct member *creator) {
  expect_creator(creator);
  kmp_hooks_position_t position;
  EXPECT(libomp->position(&position) && position.seat_is_shared);
  EXPECT(position.thread_num == creator->number);
  EXPECT(omp_get_thread_num() != creator->number);
}

// The creator spins meanwhile, so the other threads have to take them all.
static void create_every_kind(const struct member *creator) {
  int dependence;
  omp_event_handle_t event;
#pragma omp task
  {
#pragma omp task
    expect_stolen_from(creator);
#pragma omp task if (0)
    expect_stolen_from(creator);
#pragma omp parallel if (0)
    expect_creator(creator);
  }
#pragma omp task untied
  {
#pragma omp taskyield
    expect_stolen_from(creator);
  }
#pragma omp task final(1) priority(1)
#pragma omp task
  expect_stolen_from(creator);
#pragma omp task detach(event) depend(out : dependence)
  {
    expect_stolen_from(creator);
    libomp->fulfill_event(event);
  }
#pragma omp task depend(in : dependence)
  expect_stolen_from(creator);
  // So many that libomp splits the loop through tasks of its own.
#pragma omp taskloop nogroup grainsize(1)
  for (int i = 0; i < 93; ++i)
    expect_stolen_from(creator);
  while (LOAD(checked) < 100)
    usleep(100);
}

// With no device, a hidden helper thread runs the region.
static void on_hidden_helper(const struct member *creator) {
  void (*check)(const struct member *) = expect_creator;
#pragma omp target nowait firstprivate(check, creator)
  check(creator);
#pragma omp taskwait
}

int main(void) {
  libomp->claim_next_team();
#pragma omp parallel num_threads(3)
  {
    struct member *own = current;
    if (omp_get_thread_num() == 1) {
      create_every_kind(own);
      on_hidden_helper(own);
    }
#pragma omp barrier
    EXPECT(current == own);
    kmp_hooks_position_t position;
    EXPECT(libomp->position(&position) && !position.seat_is_shared);
  }
  EXPECT(checked == 101);

#pragma omp target nowait
  EXPECT(!current);
#pragma omp taskwait
  puts("all tasks ran as their creator");
}
