// A send is cancelled while its receiver computes, which then leaves its region
// without another MPI call.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x2 2x1 2x2" %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts "2x1 2x2" %t

#include "scenarios.h"

int main(void) {
  MPI_Init(NULL, NULL);
#pragma omp parallel mpi
  {
    const Place me = place_in(WORLD);
    MPI_Barrier(WORLD);
    if (me.rank == 0) {
      MPI_Request request;
      MPI_Status status;
      int cancelled;
      usleep(50000);
      MPI_Issend(&me.rank, 1, MPI_INT, me.previous, 0, WORLD, &request);
      MPI_Cancel(&request);
      MPI_Wait(&request, &status);
      MPI_Test_cancelled(&status, &cancelled);
      EXPECT(cancelled);
    } else {
      usleep(200000);
    }
    report_rank_done();
  }
  return finish_job();
}
