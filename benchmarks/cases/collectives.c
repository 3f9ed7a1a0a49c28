/* Barrier, allreduce and broadcast, back to back. */

#include "cases.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
  const Rank *self;
  void *input, *output;
  int count;
  uint64_t round;
} Collective;

static void barriers(void *state, long iterations) {
  const Collective *call = state;
  if (options.mode == ModeOpenmp) {
    for (long i = 0; i < iterations; i++) {
#pragma omp barrier
    }
  } else {
    for (long i = 0; i < iterations; i++)
      MPI_Barrier(call->self->comm);
  }
}

static void check_nobody_leaves_early(Collective *call) {
  static atomic_int arrivals;
  atomic_store(&arrivals, 0);
  synchronize(call->self);
  for (int round = 1; round <= 4; round++) {
    atomic_fetch_add(&arrivals, 1);
    barriers(call, 1);
    if (atomic_load(&arrivals) < round * call->self->threads)
      fail("a thread left the barrier before all had arrived");
  }
}

/* Hangs unless the barrier drives messages, which MPICH's own does not. */
static void check_progress(const Rank *self) {
  int value = self->rank;
  if (self->rank == 0) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, self->comm, &request);
    MPI_Barrier(self->comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_value("the message", value, 1);
    return;
  }
  if (self->rank == 1)
    MPI_Ssend(&value, 1, MPI_INT, 0, 0, self->comm);
  MPI_Barrier(self->comm);
}

void barrier_case(const Rank *self, long size) {
  Collective call = {.self = self};
  measure(self, size, barriers, &call, 1, 1);
  check_nobody_leaves_early(&call);
  if (options.mode == ModeClause && self->size > 1)
    check_progress(self);
}

/* Rank r contributes r + offset. */
static double expected_sum(const Rank *self, double offset) {
  return self->size * (offset + (self->size - 1) / 2.0);
}

static void allreduces(void *state, long iterations) {
  Collective *call = state;
  double *input = call->input;
  double *output = call->output;
  int last = call->count - 1;
  for (long i = 0; i < iterations; i++) {
    double round = (double)++call->round;
    input[0] = input[last] = call->self->rank + round;
    MPI_Allreduce(input, output, call->count, MPI_DOUBLE, MPI_SUM,
                  call->self->comm);
    check_value("the first sum", output[0], expected_sum(call->self, round));
    check_value("the last sum", output[last], output[0]);
  }
}

void allreduce_case(const Rank *self, long size) {
  if (size < 1)
    fail("allreduce needs at least one element");
  double *input = allocate(size * sizeof(double));
  double *output = allocate(size * sizeof(double));
  for (int i = 0; i < size; i++)
    input[i] = self->rank + i;
  Collective call = {self, input, output, (int)size, 0};
  measure(self, size, allreduces, &call, 1, 1);
  for (int i = 1; i < size - 1; i++)
    check_value("a sum", output[i], expected_sum(self, i));
  free(output);
  free(input);
}

/* The root moves on each time, so that no rank can run far ahead. */
static void broadcasts(void *state, long iterations) {
  Collective *call = state;
  for (long i = 0; i < iterations; i++) {
    int root = (int)(++call->round % call->self->size);
    if (call->self->rank == root)
      stamp(call->output, call->count, call->round);
    MPI_Bcast(call->output, call->count, MPI_BYTE, root, call->self->comm);
    check_stamp(call->output, call->count, call->round);
  }
}

void bcast_case(const Rank *self, long size) {
  Collective call = {self, NULL, allocate(size), (int)size, 0};
  measure(self, size, broadcasts, &call, 1, 1);
  if (self->rank == 0)
    fill_pattern(call.output, size, 1);
  MPI_Bcast(call.output, call.count, MPI_BYTE, 0, self->comm);
  check_pattern(call.output, size, 1);
  free(call.output);
}
