// A send is cancelled before the thread of its receiver has ever been a rank.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts 2x2 %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 2x2 %t

#include "scenarios.h"

int main(void) {
  MPI_Init(NULL, NULL);
  const int process = place_in(WORLD).rank;
#pragma omp parallel masked
  {
    const MPI_Comm team = ompx_mpi_comm();
    MPI_Request request;
    MPI_Status status;
    int cancelled;
    MPI_Issend(&process, 1, MPI_INT, 3 - 2 * process, 0, team, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    EXPECT(cancelled);
  }
  MPI_Finalize();
  if (process == 0)
    puts("done on 4 ranks");
}
