/* What OpenMP's own constructs cost: regions, reductions and tasks. */

#include "cases.h"

#include <omp.h>
#include <stdlib.h>

/* A region with no effect at all would be compiled away. */
typedef struct {
  _Alignas(128) long count;
} Visits;

typedef struct {
  MPI_Comm threadcomm;
  Visits *visits;
  int *sums;
  int count;
  long entered;
} Regions;

static void enter_region(const Regions *regions) {
  Visits *visits = regions->visits;
  MPI_Comm threadcomm = regions->threadcomm;
  if (options.mode == ModeOpenmp) {
#pragma omp parallel
    visits[omp_get_thread_num()].count++;
  } else if (options.mode == ModeThreadcomm) {
#pragma omp parallel firstprivate(threadcomm)
    {
      threadcomm_start(threadcomm);
      visits[omp_get_thread_num()].count++;
      threadcomm_finish(threadcomm);
    }
  }
#ifdef BENCH_WEFT
  else if (options.uniform) {
#pragma omp parallel mpi(uniform : MPI_COMM_WORLD)
    visits[omp_get_thread_num()].count++;
  } else {
#pragma omp parallel mpi
    visits[omp_get_thread_num()].count++;
  }
#endif
}

static void empty_regions(void *state, long iterations) {
  Regions *regions = state;
  for (long i = 0; i < iterations; i++)
    enter_region(regions);
  regions->entered += iterations;
}

static void measure_regions(long size, Kernel *kernel, Regions *regions) {
  Rank self = {.rank = process.index, .size = process.count, .threads = 1};
  omp_set_num_threads(process.threads);
  regions->threadcomm = threadcomm_create(process.threads);
  measure(&self, size, kernel, regions, 1, 1);
  threadcomm_free(regions->threadcomm);
}

void region_case(long size) {
  Regions regions = {.visits = allocate(process.threads * sizeof(Visits))};
  measure_regions(size, empty_regions, &regions);
  for (int i = 0; i < process.threads; i++)
    check_value("a thread's count of regions", (double)regions.visits[i].count,
                (double)regions.entered);
  free(regions.visits);
}

/* The private array is on the stack, as the reduction clause's is. */
static void reduce_with_mpi(int *sums, int count, int round, MPI_Comm comm) {
  __builtin_assume(count > 0);
  int mine[count];
  int value = omp_get_thread_num() + round;
  for (int i = 0; i < count; i++)
    mine[i] = value;
  MPI_Reduce(mine, sums, count, MPI_INT, MPI_SUM, 0, comm);
}

static void reduce_once(const Regions *regions, int round) {
  int *sums = regions->sums;
  int count = regions->count;
  MPI_Comm threadcomm = regions->threadcomm;
  if (options.mode == ModeOpenmp) {
#pragma omp parallel reduction(+ : sums[ : count]) firstprivate(round)
    {
      int value = omp_get_thread_num() + round;
      for (int i = 0, end = count; i < end; i++)
        sums[i] = value;
    }
  } else if (options.mode == ModeThreadcomm) {
#pragma omp parallel firstprivate(round)
    {
      threadcomm_start(threadcomm);
      reduce_with_mpi(sums, count, round, threadcomm);
      threadcomm_finish(threadcomm);
    }
  }
#ifdef BENCH_WEFT
  else {
#pragma omp parallel mpi firstprivate(round)
    reduce_with_mpi(sums, count, round, MPI_COMM_WORLD);
  }
#endif
}

/* The reduction clause adds to what is there. To spare it a pass over the
   array, only the element that is checked is cleared. */
static void reduce_and_check(const Regions *regions, int round, int first) {
  for (int i = first; i < regions->count; i++)
    regions->sums[i] = 0;
  reduce_once(regions, round);
  for (int i = first; i < regions->count; i++)
    check_value("a sum", regions->sums[i],
                process.threads * (round + (process.threads - 1) / 2.0));
}

static void reductions(void *state, long iterations) {
  const Regions *regions = state;
  for (long i = 0; i < iterations; i++)
    reduce_and_check(regions, (int)(i % 2), regions->count - 1);
}

void reduce_case(long size) {
  enum { MostOnStack = 1 << 20 };
  if (process.count != 1 || size < 1 || size > MostOnStack)
    fail("reduce needs one process, and 1 to %d elements", MostOnStack);
  Regions regions = {.sums = allocate(size * sizeof(int)), .count = (int)size};
  measure_regions(size, reductions, &regions);
  regions.threadcomm = threadcomm_create(process.threads);
  reduce_and_check(&regions, 2, 0);
  threadcomm_free(regions.threadcomm);
  free(regions.sums);
}

static void spawn_tasks(void *state, long iterations) {
  Regions *regions = state;
  for (long round = 0; round < iterations; round++) {
    for (int i = 0; i < regions->count; i++) {
      Visits *visits = &regions->visits[i];
#pragma omp task firstprivate(visits)
      visits->count++;
    }
#pragma omp taskwait
  }
  regions->entered += iterations;
}

void tasks_case(const Rank *self, long size) {
  if (size < 1)
    fail("tasks needs at least one task");
  Regions regions = {.visits = allocate(size * sizeof(Visits)),
                     .count = (int)size};
  measure(self, size, spawn_tasks, &regions, (double)size, 1);
  for (int i = 0; i < size; i++)
    check_value("a task's count of runs", (double)regions.visits[i].count,
                (double)regions.entered);
  free(regions.visits);
}
