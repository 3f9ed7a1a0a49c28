// A function that an unchanged program gives to MPIX_Async_start runs in the
// rank that gave it, and can follow that rank's requests.
//
// RUN: %weftcc --ranks-as-threads %s -o %t
// RUN: %weftrun -n 1 -t 3 %t | grep -c followed | grep 3

#include "queries.h"

#include <unistd.h>

static MPI_Request request;
static int rank, is_done;
static pid_t own_process;

static int follow(MPIX_Async_thing thing) {
  EXPECT(getpid() == own_process && rank_in(MPI_COMM_WORLD) == rank);
  is_done = MPIX_Request_is_complete(request);
  return is_done ? MPIX_ASYNC_DONE : MPIX_ASYNC_NOPROGRESS;
}

int main(void) {
  MPI_Init(NULL, NULL);
  own_process = getpid();
  rank = rank_in(MPI_COMM_WORLD);
  int got = -1;
  MPI_Irecv(&got, 1, MPI_INT, (rank + 2) % 3, 0, MPI_COMM_WORLD, &request);
  MPIX_Async_start(follow, NULL, MPIX_STREAM_NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  MPIX_Stream_progress(MPIX_STREAM_NULL);
  MPI_Send(&rank, 1, MPI_INT, (rank + 1) % 3, 0, MPI_COMM_WORLD);
  while (!is_done)
    MPIX_Stream_progress(MPIX_STREAM_NULL);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQUAL(got, (rank + 2) % 3);
  puts("followed");
  MPI_Finalize();
}
