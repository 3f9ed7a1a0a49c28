/* Turns a mode and a layout into participants, and keeps them in step. */

#include "harness.h"

#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

Process process;

#ifdef MPICH_NUMVERSION
#define HAS_THREADCOMM (MPICH_NUMVERSION >= 40200000)
#else
#define HAS_THREADCOMM 0
#endif

#if !HAS_THREADCOMM
#define MPIX_Threadcomm_init(...) fail("this MPI has no thread communicator")
#define MPIX_Threadcomm_start(comm) (void)(comm)
#define MPIX_Threadcomm_finish(comm) (void)(comm)
#define MPIX_Threadcomm_free(comm) (void)(comm)
#endif

MPI_Comm threadcomm_create(int threads) {
  MPI_Comm comm = MPI_COMM_NULL;
  if (options.mode == ModeThreadcomm)
    MPIX_Threadcomm_init(MPI_COMM_WORLD, threads, &comm);
  (void)threads;
  return comm;
}

void threadcomm_start(MPI_Comm comm) { MPIX_Threadcomm_start(comm); }

void threadcomm_finish(MPI_Comm comm) { MPIX_Threadcomm_finish(comm); }

void threadcomm_free(MPI_Comm comm) {
  if (comm != MPI_COMM_NULL)
    MPIX_Threadcomm_free(&comm);
}

bool threads_share_rank(void) {
  return options.mode & (ModeMultiple | ModeShared);
}

int mpi_rank_of(const Rank *self, int rank) {
  if (!threads_share_rank())
    return rank;
  int owner = 0;
  while (self->first_rank[owner + 1] <= rank)
    owner++;
  return owner;
}

static void participate(Rank self, RankBody *body, long size) {
  if (omp_get_num_threads() != self.threads)
    fail("asked for %d threads, got %d", self.threads, omp_get_num_threads());
  int first = self.first_rank[process.index];
  self.rank = first + omp_get_thread_num();
  /* MPICH's own thread communicator numbers its ranks by arrival. */
  if (options.mode & (ModeClause | ModeThreadcomm))
    MPI_Comm_rank(self.comm, &self.rank);
  self.thread = self.rank - first;
  body(&self, size);
}

static void run_plain_team(Rank team, RankBody *body, long size) {
#pragma omp parallel num_threads(team.threads)
  participate(team, body, size);
}

/* MPICH's waits only spin, which takes seconds on a crowded machine. */
static void wait_for(MPI_Request *request) {
  int done = 0;
  while (MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
    if (options.crowded)
      sched_yield();
}

void run_team(int threads, RankBody *body, long size) {
  int *first_rank = allocate((process.count + 1) * sizeof(int));
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&threads, 1, MPI_INT, first_rank + 1, 1, MPI_INT, process.comm,
                 &request);
  wait_for(&request);
  for (int i = 0; i < process.count; i++)
    first_rank[i + 1] += first_rank[i];
  Rank team = {.comm = MPI_COMM_WORLD,
               .size = first_rank[process.count],
               .threads = threads,
               .first_rank = first_rank};

  switch (options.mode) {
#ifdef BENCH_WEFT
  case ModeClause:
#pragma omp parallel mpi num_threads(threads)
    participate(team, body, size);
    break;
  case ModeShared:
#pragma omp parallel mpi num_threads(1)
    run_plain_team(team, body, size);
    break;
#endif
  case ModeThreadcomm:
    team.comm = threadcomm_create(threads);
#pragma omp parallel num_threads(threads)
    {
      threadcomm_start(team.comm);
      participate(team, body, size);
      threadcomm_finish(team.comm);
    }
    threadcomm_free(team.comm);
    break;
  case ModeProcesses:
    participate(team, body, size);
    break;
  default:
    run_plain_team(team, body, size);
    break;
  }
  free(first_rank);
}

void synchronize(const Rank *self) {
  if (self->alone)
    return;
#pragma omp barrier
  if (process.count > 1) {
#pragma omp masked
    {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Ibarrier(process.comm, &request);
      wait_for(&request);
    }
#pragma omp barrier
  }
}

void combine(const Rank *self, double *values, int count, MPI_Op sum_or_max) {
  static double shared[MaxCounters];
  if (self->alone)
    return;
#pragma omp barrier
#pragma omp single
  memset(shared, 0, sizeof shared);
#pragma omp critical
  for (int i = 0; i < count; i++) {
    if (sum_or_max == MPI_SUM)
      shared[i] += values[i];
    else if (values[i] > shared[i])
      shared[i] = values[i];
  }
#pragma omp barrier
#pragma omp masked
  {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, shared, count, MPI_DOUBLE, sum_or_max,
                   process.comm, &request);
    wait_for(&request);
  }
#pragma omp barrier
  memcpy(values, shared, count * sizeof(double));
}
