// Under WEFT_LEND, the teams that a rank opens grow by the ranks that wait, and
// are still OpenMP teams.
// RUN: %weftcc %s -o %t
// RUN: export WEFT_LEND=1
// RUN: %in_layouts "1x2 1x4" %t
// RUN: env OMP_WAIT_POLICY=active OMP_PROC_BIND=false OMP_MAX_ACTIVE_LEVELS=3 %in_layouts "1x3" %t
// RUN: env KMP_BLOCKTIME=0 KMP_HOT_TEAMS_MAX_LEVEL=2 KMP_HOT_TEAMS_MODE=1 %in_layouts "1x7" %t

#include "Inputs/meeting.h"
#include "scenarios.h"

static int own_value;
#pragma omp threadprivate(own_value)

static int released;

static void settings_allow_growth(Place place) {
  const int cores = omp_get_num_procs();
  EXPECT(omp_get_dynamic());
  EXPECT_EQUAL(omp_get_max_threads(), cores > place.size ? cores : place.size);
}

static int work_in_team(Place place) {
  const int most = omp_get_max_threads();
  int size = 0, sum = 0, locked = 0;
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel copyin(own_value) reduction(+ : size)
  {
    size = 1;
    EXPECT(omp_get_thread_num() < most);
    EXPECT_EQUAL(own_value, place.rank);
    EXPECT_EQUAL(world_rank(), place.rank);
#pragma omp for schedule(dynamic, 7) reduction(+ : sum)
    for (int i = 0; i < 100; ++i) {
      sum += i;
      omp_set_lock(&lock);
      ++locked;
      omp_unset_lock(&lock);
    }
    if (omp_get_thread_num() != 0)
      own_value = -1;
  }
  omp_destroy_lock(&lock);
  EXPECT_EQUAL(sum, 4950);
  EXPECT_EQUAL(locked, 100);
  return size;
}

static void each_rank_borrows_all_others(Place place) {
  own_value = place.rank;
  for (int busy = 0; busy < place.size; ++busy) {
    if (place.rank == busy)
      EVENTUALLY(work_in_team(place) >= place.size);
    MPI_Barrier(WORLD);
    EXPECT_EQUAL(own_value, place.rank);
  }
}

static void openmp_barrier_lends(Place place) {
  if (place.rank == 1)
    EVENTUALLY(team_size() >= place.size);
#pragma omp barrier
}

static void busy_ranks_lend_nothing(Place place) {
  static int arrived;
  ADD(arrived, 1);
  EVENTUALLY(LOAD(arrived) == place.size);
  if (place.rank == 0) {
    EXPECT(team_size() <= (omp_get_num_procs() + place.size - 1) / place.size);
    STORE(released, 1);
  }
  EVENTUALLY(LOAD(released));
}

static int size_with_clause(void) {
  int size = 0;
#pragma omp parallel mpi(MPI_COMM_SELF) reduction(+ : size)
  size = 1;
  return size;
}

static void chosen_sizes_hold(Place place) {
  if (place.rank != 0)
    return;
  EVENTUALLY(team_size() >= place.size);
  for (int wanted = 1; wanted <= place.size + 1; ++wanted) {
#pragma omp parallel num_threads(wanted)
    EXPECT_EQUAL(omp_get_num_threads(), wanted);
  }
#pragma omp parallel if (0)
  EXPECT_EQUAL(omp_get_num_threads(), 1);
  if (getenv("OMP_MAX_ACTIVE_LEVELS") == NULL)
    EXPECT_EQUAL(size_with_clause(), 1);
}

// The team's threads wait for what their lenders do only after their waits.
static void team_talks_to_its_lenders(Place place) {
  static pthread_mutex_t held_by_lender = PTHREAD_MUTEX_INITIALIZER;
  if (place.rank == 1)
    pthread_mutex_lock(&held_by_lender);
  MPI_Barrier(WORLD);
  if (place.rank == 1) {
    await_rank(0, 1);
    pthread_mutex_unlock(&held_by_lender);
    signal_rank(0, 2);
  }
  int has_talked = place.rank != 0;
  for (int attempt = 0; !has_talked; ++attempt) {
    EXPECT(attempt < 20000);
    usleep(500);
#pragma omp parallel
    if (omp_get_num_threads() >= place.size && omp_get_thread_num() == 1) {
#pragma omp critical
      {
        signal_rank(1, 1);
        pthread_mutex_lock(&held_by_lender);
        pthread_mutex_unlock(&held_by_lender);
        await_rank(1, 2);
      }
      has_talked = 1;
    }
  }
}

// These change the rank's settings, so they come last.
static void fixed_teams_keep_their_size(Place place) {
  const int most = omp_get_max_threads();
  if (place.rank % 2 == 0)
    omp_set_dynamic(0);
  else
    omp_set_num_threads(most);
  for (int round = 0; round < 4 * (place.rank + 1); ++round)
    EXPECT_EQUAL(work_in_team(place), most);
}

static void end_of_region_lends(Place place) {
  omp_set_dynamic(1);
  if (place.rank == 0)
    EVENTUALLY(team_size() >= place.size);
}

int main(void) {
  Scenario *const scenarios[] = {
      settings_allow_growth,      each_rank_borrows_all_others,
      openmp_barrier_lends,       busy_ranks_lend_nothing,
      chosen_sizes_hold,          team_talks_to_its_lenders,
      fixed_teams_keep_their_size};
  MPI_Init(NULL, NULL);
#pragma omp parallel mpi
  end_of_region_lends(place_in(WORLD));
  EXPECT(!omp_get_dynamic());
  return run_scenarios(scenarios, sizeof scenarios / sizeof *scenarios);
}
