/* The frame of a test. Its last line, "done on N ranks", appears only if all
   ranks got through all scenarios. Built without OpenMP, SCENARIOS runs them on
   MPICH's processes, which shows that the expectations are not Weft's alone.

     SCENARIOS(a, b)                          one region for all
     SCENARIOS_APART({"a", a, THREADS}, ...)  a region for each
     report_rank_done(), finish_job()         for a test with its own main */
#pragma once

#include "queries.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#ifdef _OPENMP
#include <ompx_mpi.h>
#endif

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

/* A rank's place in the ring of all ranks. */
typedef struct {
  int rank, size, next, previous;
} Place;

typedef void Scenario(Place);

static inline Place place_in(MPI_Comm comm) {
  Place place;
  MPI_Comm_rank(comm, &place.rank);
  MPI_Comm_size(comm, &place.size);
  place.next = (place.rank + 1) % place.size;
  place.previous = (place.rank + place.size - 1) % place.size;
  return place;
}

static inline int count_in(const MPI_Status *status, MPI_Datatype type) {
  int count;
  MPI_Get_count(status, type, &count);
  return count;
}

/* `count` ints that depend on the seed. The caller frees them. */
static inline int *make_ints(long count, int seed) {
  int *values = (int *)malloc(sizeof(int) * (count + 1));
  for (long i = 0; i < count; ++i)
    values[i] = seed * 1000003 + (int)(i % 999983);
  return values;
}

static inline int are_ints(const int *values, long count, int seed) {
  for (long i = 0; i < count; ++i)
    if (values[i] != seed * 1000003 + (int)(i % 999983))
      return 0;
  return 1;
}

// NOLINTBEGIN(modernize-use-nullptr): C includes this too

static int ranks_done;

static inline void report_rank_done(void) {
  __atomic_fetch_add(&ranks_done, 1, __ATOMIC_RELAXED);
}

static inline int finish_job(void) {
  MPI_Allreduce(MPI_IN_PLACE, &ranks_done, 1, MPI_INT, MPI_SUM, WORLD);
  const int speaks = rank_in(WORLD) == 0;
  MPI_Finalize();
  if (speaks)
    printf("done on %d ranks\n", ranks_done);
  return 0;
}

static inline int run_scenarios(Scenario *const *scenarios, size_t count) {
  int started = 0;
  MPI_Initialized(&started);
  if (!started)
    MPI_Init(NULL, NULL);
#pragma omp parallel mpi
  {
    for (size_t i = 0; i < count; ++i) {
      scenarios[i](place_in(WORLD));
      MPI_Barrier(WORLD);
    }
    report_rank_done();
  }
  return finish_job();
}

typedef struct {
  const char *name;
  Scenario *run;
  int threads;
} ScenarioApart;

static inline void *end_as_stuck(void *unused) {
  (void)unused;
  usleep(300000);
  puts("stuck");
  fflush(stdout);
  _exit(3);
}

/* No MPI call follows a scenario, so none can drive its messages. One that is
   `named` runs alone and is expected to hang. The largest team is counted. */
static inline int run_scenarios_apart(const ScenarioApart *scenarios,
                                      size_t count, const char *named) {
  MPI_Init(NULL, NULL);
  for (const ScenarioApart *it = scenarios; it < scenarios + count; ++it) {
    if (named && strcmp(named, it->name) != 0)
      continue;
#pragma omp parallel mpi num_threads(it->threads)
    {
      MPI_Barrier(WORLD);
      pthread_t timer;
      if (named && rank_in(WORLD) % it->threads == 0)
        pthread_create(&timer, NULL, end_as_stuck, NULL);
      it->run(place_in(WORLD));
    }
    ranks_done = it->threads > ranks_done ? it->threads : ranks_done;
  }
  return finish_job();
}

// NOLINTEND(modernize-use-nullptr)

#define SCENARIOS(...)                                                         \
  int main(void) {                                                             \
    Scenario *const scenarios[] = {__VA_ARGS__};                               \
    return run_scenarios(scenarios, sizeof scenarios / sizeof *scenarios);     \
  }

#define SCENARIOS_APART(...)                                                   \
  int main(int argc, char **argv) {                                            \
    const ScenarioApart all[] = {__VA_ARGS__};                                 \
    return run_scenarios_apart(all, sizeof all / sizeof *all, argv[1]);        \
  }
