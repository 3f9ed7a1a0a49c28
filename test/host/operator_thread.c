// A user's operator runs on a thread of the program, never on Weft's progress
// thread: it reads a thread-local variable here.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts 2x1 %t
// RUN: env MPIR_CVAR_NOLOCAL=1 WEFT_NETWORK=mpi %in_layouts 2x1 %t

#include "scenarios.h"

static _Thread_local int is_programs_thread;
static MPI_Op add;
static MPI_Comm processes;

// NOLINTNEXTLINE(readability-non-const-parameter)
static void add_ints(void *in, void *inout, int *count, MPI_Datatype *type) {
  (void)type;
  EXPECT(is_programs_thread);
  for (int i = 0; i < *count; ++i)
    ((int *)inout)[i] += ((int *)in)[i];
}

// The second rank comes late, so the first one's data arrive during
// `meanwhile`.
static void reduce_around(void (*meanwhile)(MPI_Request *)) {
  int sum = 5;
  MPI_Request request;
  if (rank_in(WORLD) == 1)
    usleep(20000);
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, add, WORLD, &request);
  meanwhile(&request);
  MPI_Wait(&request, NO_STATUS);
  EXPECT_EQUAL(sum, 10);
}

// NOLINTNEXTLINE(readability-non-const-parameter)
static void compute(MPI_Request *request) {
  (void)request;
  usleep(100000);
}

// The second rank needs the first one's operator to have run before it comes.
static void block_in_the_library(MPI_Request *request) {
  if (rank_in(WORLD) == 1)
    MPI_Wait(request, NO_STATUS);
  MPI_Barrier(processes);
}

static void among_ranks(Place me) {
  (void)me;
  reduce_around(block_in_the_library);
#pragma omp task
  usleep(1); // from now on, the progress thread may stand in for the rank
  reduce_around(compute);
}

int main(void) {
  is_programs_thread = 1;
  MPI_Init(NULL, NULL);
  MPI_Comm_dup(WORLD, &processes);
  MPI_Op_create(add_ints, 0, &add);
#pragma omp parallel mpi
  {
    among_ranks(place_in(WORLD));
    report_rank_done();
  }
  reduce_around(compute);
  MPI_Op_free(&add);
  return finish_job();
}
