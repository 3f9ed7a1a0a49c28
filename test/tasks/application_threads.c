// Two threads of the application run regions over different parents at once.
// RUN: %weftcc %s -o %t
// RUN: %weftrun -n 1 -t 2 %t | FileCheck %s -DFIRST=2 -DSECOND=3
// RUN: %weftrun -n 2 -t 2 %t | FileCheck %s -DFIRST=4 -DSECOND=6
// CHECK: [[FIRST]] and [[SECOND]] ranks in each of 20 rounds

#include "scenarios.h"

#include <pthread.h>

enum { rounds = 20 };

struct job {
  MPI_Comm parent;
  int threads, total;
};

static pthread_barrier_t both_inside;

static void *run(void *argument) {
  struct job *job = argument;
  for (int round = 0; round < rounds; ++round) {
#pragma omp parallel mpi(job->parent) num_threads(job -> threads)
    {
      if (omp_get_thread_num() == 0)
        pthread_barrier_wait(&both_inside);
      int ranks = 1;
      MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, job->parent);
      if (omp_get_thread_num() == 1)
        job->total += ranks;
    }
  }
  return NULL;
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  pthread_barrier_init(&both_inside, NULL, 2);
  struct job jobs[2] = {{.threads = 2}, {.threads = 3}};
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i)
    MPI_Comm_dup(MPI_COMM_WORLD, &jobs[i].parent);
  // The second pair of threads inherits the communicators of the first.
  for (int pair = 0; pair < 2; ++pair) {
    for (int i = 0; i < 2; ++i) {
      jobs[i].total = 0;
      pthread_create(&threads[i], NULL, run, &jobs[i]);
    }
    for (int i = 0; i < 2; ++i)
      pthread_join(threads[i], NULL);
  }
  for (int i = 0; i < 2; ++i)
    MPI_Comm_free(&jobs[i].parent);
  if (rank_in(WORLD) == 0)
    printf("%g and %g ranks in each of %d rounds\n",
           (double)jobs[0].total / rounds, (double)jobs[1].total / rounds,
           rounds);
  MPI_Finalize();
}
