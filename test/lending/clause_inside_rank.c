// A recompiled rank that lends can still use the clause, and detach tasks.
// RUN: %weftcc --ranks-as-threads %s -o %t
// RUN: env WEFT_LEND=1 OMP_NUM_THREADS=2,3 %weftrun -n 1 -t 2 %t | FileCheck %s
// CHECK-COUNT-2: done
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread

#include "Inputs/meeting.h"

#include <ompx_mpi.h>
#include <stdio.h>

static void exchange_in_detached_task(void) {
  const int rank = world_rank();
  int value = -1;
#pragma omp parallel
#pragma omp single
  {
    omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : value)
    {
      MPI_Request request;
      MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
      ompx_mpi_detach(1, &request, event);
    }
#pragma omp task depend(in : value)
    EXPECT_EQUAL(value, 1 - rank);
    MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
  }
}

int main(void) {
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  // The same workers are guests and ranks by turns.
  for (int round = 0; round < 5; ++round) {
    exchange_in_detached_task();
#pragma omp parallel mpi num_threads(2)
    {
      int ranks = 1;
      MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
      EXPECT_EQUAL(ranks, 4);
      EXPECT_EQUAL(team_size(), omp_get_max_threads());
    }
  }
  MPI_Finalize();
  puts("done");
}
