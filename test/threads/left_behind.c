// What stands at a thread's endpoint goes on when that thread has turned to
// something else, and when its flow has changed under it.
// RUN: %weftcc %s -o %t
// RUN: %weftrun -n 2 -t 1 %t | grep -c passed | grep -x 2
// RUN: env MPIR_CVAR_NOLOCAL=1 %weftrun -n 2 -t 1 %t | grep -c passed | grep -x 2

#include "expect.h"

#include <mpi.h>
#include <omp.h>
#include <ompx_mpi.h>
#include <unistd.h>

// Enough for a thread to get its flow, and to keep its lock.
enum { settling_rounds = 1500 };

static int rank;

static void settle(MPI_Comm comm) {
  for (int round = 0, value = 0; round < settling_rounds; ++round)
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, comm,
                         MPI_STATUS_IGNORE);
}

static void cancel(MPI_Request *request) {
  MPI_Status status;
  int is_cancelled;
  MPI_Cancel(request);
  MPI_Wait(request, &status);
  MPI_Test_cancelled(&status, &is_cancelled);
  EXPECT(is_cancelled);
}

// The receiver is in a call that Weft does not serve.
static void cancel_beside_barrier(MPI_Comm comm) {
  MPI_Request request;
  if (rank == 0)
    MPI_Issend(&rank, 1, MPI_INT, 1, 0, comm, &request);
  else
    MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
  usleep(50000);
  settle(MPI_COMM_WORLD);
  if (rank == 0)
    cancel(&request);
  MPI_Barrier(ompx_mpi_parent(MPI_COMM_WORLD));
}

static void detach(MPI_Comm comm) {
  int value = -1;
  omp_event_handle_t event;
#pragma omp task detach(event) shared(value)
  {
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 0, comm, &request);
    ompx_mpi_detach(1, &request, event);
    MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, comm);
  }
#pragma omp taskwait
  EXPECT_EQUAL(value, 1 - rank);
}

static void cancel_after_free(MPI_Comm *comm) {
  MPI_Request request;
  MPI_Issend(&rank, 1, MPI_INT, 1 - rank, 0, *comm, &request);
  MPI_Comm_free(comm);
  cancel(&request);
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  omp_set_max_active_levels(2);
#pragma omp parallel mpi
  {
    MPI_Comm comms[2];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
#pragma omp parallel num_threads(2)
    {
      MPI_Comm *comm = &comms[omp_get_thread_num()];
      settle(*comm);
#pragma omp barrier
      settle(*comm);
      detach(*comm);
#pragma omp barrier
      if (omp_get_thread_num() == 1)
        cancel_after_free(comm);
    }
    cancel_beside_barrier(comms[0]);
    MPI_Comm_free(&comms[0]);
    fputs("passed\n", stdout);
  }
  MPI_Finalize();
}
