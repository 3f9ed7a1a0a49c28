// Messages between two ranks keep their order when the team's size changes, on
// every back end, also on a network that reorders.
// RUN: %weftcc -O1 %s -o %t
// RUN: export MPIR_CVAR_NOLOCAL=1
// RUN: env WEFT_VCIS=2 %in_layouts 2x4 %t
// RUN: env WEFT_VCIS=3 WEFT_NETWORK=simulated:4 %in_layouts 2x4 %t
// RUN: env WEFT_VCIS=2 WEFT_NETWORK=streams %in_layouts 2x4 %t
// RUN: env WEFT_VCI_POLICY=round-robin WEFT_NETWORK=simulated:5 %in_layouts 2x4 %t

#include "scenarios.h"

enum { per_region = 300, rounds = 3 };

// Thread 1 sends in teams of all sizes, and its peer receives in the last.
static void send_through_regions(MPI_Comm pair, int process) {
  int sent = 0;
  for (int threads = 2; threads <= 4; ++threads) {
#pragma omp parallel mpi num_threads(threads)
    if (omp_get_thread_num() == 1) {
      for (int i = 0; process == 0 && i < per_region; ++i, ++sent)
        MPI_Send(&sent, 1, MPI_INT, 1, 0, pair);
      for (int i = 0, got; process == 1 && threads == 4 && i < 3 * per_region;
           ++i) {
        MPI_Recv(&got, 1, MPI_INT, 0, 0, pair, NO_STATUS);
        EXPECT_EQUAL(got, i);
      }
    }
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
  const int process = rank_in(WORLD);
  MPI_Comm pair = MPI_COMM_NULL;
#pragma omp parallel mpi num_threads(2)
  {
    MPI_Comm made;
    MPI_Comm_split(WORLD, omp_get_thread_num() == 1 ? 0 : MPI_UNDEFINED, 0,
                   &made);
    if (made != MPI_COMM_NULL)
      pair = made;
  }
  for (int round = 0; round < rounds; ++round)
    send_through_regions(pair, process);
#pragma omp parallel mpi
  {
    if (omp_get_thread_num() == 1)
      MPI_Comm_free(&pair);
    report_rank_done();
  }
  return finish_job();
}
