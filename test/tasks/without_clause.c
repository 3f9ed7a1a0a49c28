// A region without the clause runs its tasks as libomp does, even if its
// threads are ranks: on the thread's stack, and to their end.
// RUN: %weftcc %s -o %t
// RUN: %weftrun -n 2 -t 2 %t | FileCheck %s
// CHECK: done

#include "scenarios.h"

static _Thread_local int scratch;

static void check_tasks(MPI_Comm comm) {
  const Place me = place_in(comm);
  const char *frame = __builtin_frame_address(0);
  for (int tag = 0; tag < 8; ++tag) {
    int has_run = 0;
#pragma omp task shared(has_run) if (omp_get_num_threads() == 1)
    {
      EXPECT(labs(frame - (char *)__builtin_frame_address(0)) < 1 << 16);
      has_run = 1;
    }
    EXPECT(has_run);
#pragma omp task
    {
      scratch = tag;
      for (int probe = 0, found; probe < 1024; ++probe)
        MPI_Iprobe(me.previous, 0, comm, &found, NO_STATUS);
      EXPECT(scratch == tag);
    }
  }
#pragma omp taskwait
}

int main(void) {
  MPI_Init(NULL, NULL);
  for (int threads = 1; threads <= 2; ++threads) {
#pragma omp parallel num_threads(threads)
    check_tasks(ompx_mpi_comm());

    MPI_Comm comm;
    MPIX_Threadcomm_init(WORLD, threads, &comm);
#pragma omp parallel num_threads(threads)
    {
      MPIX_Threadcomm_start(comm);
      check_tasks(comm);
      MPIX_Threadcomm_finish(comm);
    }
    MPIX_Threadcomm_free(&comm);
  }
  return finish_job();
}
