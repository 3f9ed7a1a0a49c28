// Every kind of team gets its hooks once, and the right contexts.
// RUN: %forkcc %s -o %t
// RUN: export KMP_TEAMS_THREAD_LIMIT=8 OMP_NUM_THREADS=2
// RUN: %run %t | FileCheck %s
// RUN: env KMP_HOT_TEAMS_MAX_LEVEL=0 %run %t | FileCheck %s
// RUN: env KMP_HOT_TEAMS_MAX_LEVEL=2 KMP_HOT_TEAMS_MODE=1 %run %t \
// RUN:   | FileCheck %s
// RUN: env OMP_CANCELLATION=true KMP_BLOCKTIME=0 %run %t | FileCheck %s
// RUN: for pattern in linear tree hierarchical dist; do \
// RUN:   env KMP_{FORKJOIN,PLAIN,REDUCTION}_BARRIER_PATTERN=$pattern,$pattern \
// RUN:   %run %t | FileCheck %s || exit; done
// CHECK: every fork was joined

#include "Inputs/mock.h"

#include <pthread.h>

static void expect_claimed(int size) {
  EXPECT(current && current->number == omp_get_thread_num());
  EXPECT(current->team->size == size && !current->team->joined);
  kmp_hooks_position_t position;
  EXPECT(libomp->position(&position));
  EXPECT(*position.team == current->team && *position.seat == current);
  EXPECT(position.team_size == size && position.thread_num == current->number);
}

static void expect_unclaimed(const struct member *inherited) {
  EXPECT(current == inherited);
  kmp_hooks_position_t position;
  EXPECT(libomp->position(&position));
  EXPECT(!*position.team && *position.seat == inherited);
  EXPECT(position.team_size == omp_get_num_threads());
  EXPECT(!position.seat_is_shared);
}

static void claimed_region(int size) {
  struct member *outer = current;
  struct team *team = NULL;
  libomp->claim_next_team();
#pragma omp parallel num_threads(size)
  {
    expect_claimed(size);
    if (omp_get_thread_num() == 0)
      team = current->team;
  }
  EXPECT(current == outer && team->entered == size && team->joined);
}

static void unclaimed_region(int size) {
  struct member *outer = current;
#pragma omp parallel num_threads(size)
  expect_unclaimed(outer);
  EXPECT(current == outer);
}

static void *changing_sizes(void *unused) {
  const int sizes[] = {2, 2, 4, 1, 3, 2};
  for (int i = 0; i < 6; ++i) {
    claimed_region(sizes[i]);
    unclaimed_region(sizes[i]);
  }
  return unused;
}

static void serialized(void) {
  libomp->claim_next_team();
#pragma omp parallel if (0)
  {
    unclaimed_region(1);
    claimed_region(1);
    expect_claimed(1);
    EXPECT(!current->shared);
    unclaimed_region(2);
    EXPECT(current->shared);
#pragma omp parallel if (0)
    claimed_region(2);
    expect_claimed(1);
  }
}

static void nested(int inner_size) {
  libomp->claim_next_team();
#pragma omp parallel num_threads(2)
  {
    unclaimed_region(inner_size);
    claimed_region(inner_size);
    expect_claimed(2);
  }
}

// As ompx_mpi_comm does, on one thread of a region that was not claimed.
static void claimed_late(int size) {
  struct team *team = mock_team_fork(size);
#pragma omp parallel num_threads(size)
  if (omp_get_thread_num() == size - 1) {
    kmp_hooks_position_t position;
    EXPECT(libomp->position(&position));
    STORE(*position.team, team);
    STORE(*position.seat, take_member(team, position.thread_num));
    libomp->refresh_context();
    expect_claimed(size);
  }
  EXPECT(team->entered == 1 && team->joined && !current);
  unclaimed_region(size);
}

static void cancelled(void) {
  libomp->claim_next_team();
#pragma omp parallel num_threads(3)
  {
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
  }
}

static void inside_teams(int size) {
  kmp_hooks_position_t position;
  EXPECT(!libomp->position(&position));
  claimed_region(size);
  unclaimed_region(size);
}

int main(void) {
  kmp_hooks_position_t position;
  EXPECT(!libomp->position(&position));
  changing_sizes(NULL);
  serialized();
  nested(1);
  claimed_late(1);
  claimed_late(3);
  cancelled();
  for (int size = 1; size <= 2; ++size) {
#pragma omp teams num_teams(2) thread_limit(size)
    inside_teams(size);
  }
  omp_set_max_active_levels(2);
  nested(2);

  pthread_t roots[2];
  for (int i = 0; i < 2; ++i)
    pthread_create(&roots[i], NULL, changing_sizes, NULL);
  for (int i = 0; i < 2; ++i)
    pthread_join(roots[i], NULL);

  EXPECT(omp_pause_resource_all(omp_pause_hard) == 0);
  changing_sizes(NULL);
  EXPECT(!current && !libomp->position(&position));
  EXPECT(teams_joined == teams_forked);
  puts("every fork was joined");
}
