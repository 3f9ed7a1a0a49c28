/* What any OpenMP program may rely on, whichever kernel threads and cores are
   under its teams. Each rank in turn does it while the others wait. */
#pragma once

#include "meeting.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>

enum { most_members = 16, rounds = 64 };

static int kept;
#pragma omp threadprivate(kept)
static __thread int also_kept;

static void compute_briefly(void) {
  for (const double end = omp_get_wtime() + 10e-6; omp_get_wtime() < end;) {
  }
}

static void members_keep_their_state(int size) {
  static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
  pthread_t threads[most_members];
  for (int round = 0; round < rounds; ++round) {
    EXPECT(omp_get_max_threads() == size && !omp_get_dynamic());
#pragma omp parallel
    {
      const int me = omp_get_thread_num();
      EXPECT_EQUAL(omp_get_num_threads(), size);
      if (round == 0)
        kept = also_kept = me, threads[me] = pthread_self();
      fesetround(modes[me % 3]);
      compute_briefly();
      errno = 1000 + me;
#pragma omp barrier
      EXPECT(me == 0 || errno == 1000 + me);
      EXPECT_EQUAL(fegetround(), modes[me % 3]);
      EXPECT(kept == me && also_kept == me);
      EXPECT(pthread_equal(threads[me], pthread_self()));
      fesetround(FE_TONEAREST);
    }
  }
}

static int fibonacci(int n) {
  int one = 0, other = 0;
  if (n < 2)
    return n;
#pragma omp task shared(one)
  one = fibonacci(n - 1);
#pragma omp task shared(other)
  other = fibonacci(n - 2);
#pragma omp taskwait
  return one + other;
}

static void constructs_work(int size) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  for (int round = 0; round < rounds; ++round) {
    const int wanted = round % 8 == 7 ? 1 + round % (size + 2) : size;
    int sum = 0, locked = 0, next = 0, members = 0;
    kept = round;
#pragma omp parallel num_threads(wanted) copyin(kept) reduction(+ : members)
    {
      int result = 0;
      members = kept == round;
#pragma omp for schedule(dynamic, 3) reduction(+ : sum) nowait
      for (int i = 0; i < 20; ++i) {
        sum += i;
        omp_set_lock(&lock);
        ++locked;
        omp_unset_lock(&lock);
      }
#pragma omp for ordered schedule(static, 1)
      for (int i = 0; i < 10; ++i) {
        compute_briefly();
#pragma omp ordered
        EXPECT_EQUAL(next++, i);
      }
#pragma omp single copyprivate(result)
      result = fibonacci(6);
      EXPECT_EQUAL(result, 8);
      const int me = omp_get_thread_num(), level = omp_get_level();
#pragma omp parallel num_threads(2) if (round % 50 == 0)
      EXPECT_EQUAL(omp_get_ancestor_thread_num(level), me);
    }
    EXPECT(sum == 190 && locked == 20 && members == wanted);
  }
  omp_destroy_lock(&lock);
}

static void members_wait_outside_openmp(int size) {
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, size);
  int turn = size - 1, flushed = size - 1;
#pragma omp parallel
  {
    const int me = omp_get_thread_num();
    for (int round = 0; round < 5; ++round)
      pthread_barrier_wait(&barrier);
#pragma omp barrier
    while (LOAD(turn) != me) {
    }
    STORE(turn, me - 1);
    while (LOAD(flushed) != me) {
#pragma omp flush
    }
    STORE(flushed, me - 1);
  }
  pthread_barrier_destroy(&barrier);
}

/* The primary thread's wait ends while the member that it carries is blocked.
 */
static void member_waits_for_the_primary(int size) {
  int is_received = 0;
#pragma omp parallel
  if (omp_get_thread_num() == 0) {
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    STORE(is_received, 1);
  } else {
    if (omp_get_thread_num() == size - 1)
      MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    AWAIT(LOAD(is_received));
  }
}

static void members_are_their_rank(int size) {
  const int rank = world_rank();
#pragma omp parallel
  for (int round = 0, me = omp_get_thread_num(); round < 20; ++round) {
    EXPECT_EQUAL(world_rank(), rank);
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, (me + 1) % size, NULL, 0, MPI_INT, 0, me,
                 MPI_COMM_SELF, MPI_STATUS_IGNORE);
  }
}

static void region_is_cancelled(void) {
#pragma omp parallel
  {
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
    EXPECT(!omp_get_cancellation());
  }
}

static void check_members(int size) {
  int ranks;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  EXPECT(size > 1 && size <= most_members);
  for (int busy = 0; busy < ranks; ++busy) {
    if (world_rank() == busy) {
      members_keep_their_state(size);
      constructs_work(size);
      members_wait_outside_openmp(size);
      member_waits_for_the_primary(size);
      members_are_their_rank(size);
      region_is_cancelled();
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  constructs_work(size);
}
