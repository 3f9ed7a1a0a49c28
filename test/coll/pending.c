// Collectives that are pending: many at once, started in different orders,
// beside messages and tasks, and after all their handles have been freed.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x2 2x3" %t

#include "Inputs/forms.h"

static void many_outstanding(int rank, int size) {
  enum { Many = 500 };
  int values[Many];
  MPI_Request requests[Many];
  for (int i = 0; i < Many; i++) {
    values[i] = i + rank;
    if (i % 2)
      MPI_Ibcast(&values[i], 1, MPI_INT, i % size, MPI_COMM_WORLD,
                 &requests[i]);
    else
      MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_MAX,
                     MPI_COMM_WORLD, &requests[i]);
    if (i % 100 == 0)
      MPI_Barrier(MPI_COMM_WORLD);
  }
  for (int i = Many - 1; i >= 0; i--) {
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    VERIFY(values[i], i + (i % 2 ? i % size : size - 1));
  }
}

static void started_in_any_order(int rank, int size) {
  enum { Several = 5 };
  int terms[Several], sums[Several];
  MPI_Request requests[Several];
  for (int i = 0; i < Several; i++)
    MPI_Allreduce_init(&terms[i], &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                       MPI_INFO_NULL, &requests[i]);
  for (int round = 0; round < 20; round++) {
    for (int step = 0; step < Several; step++) {
      int i = (step + rank * round) % Several;
      terms[i] = 100 * i + round;
      MPI_Start(&requests[i]);
    }
    MPI_Waitall(Several, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < Several; i++)
      VERIFY(sums[i], size * (100 * i + round));
  }
  for (int i = 0; i < Several; i++)
    MPI_Request_free(&requests[i]);
}

static void add_corners(void *in, void *inout, int *count, MPI_Datatype *type) {
  int size = 0;
  MPI_Type_size(*type, &size);
  VERIFY(size, 2 * sizeof(int));
  for (int i = 0; i < 3 * *count; i++)
    ((int *)inout)[i] += i % 3 == 1 ? 0 : ((int *)in)[i];
}

static void handles_freed(int size) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Datatype corners = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Type_vector(2, 1, 2, MPI_INT, &corners);
  MPI_Type_commit(&corners);
  MPI_Op_create(add_corners, 1, &op);
  int data[3] = {1, 7, 2};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Allreduce_init(MPI_IN_PLACE, data, 1, corners, op, comm, MPI_INFO_NULL,
                     &request);
  MPI_Op_free(&op);
  MPI_Type_free(&corners);
  MPI_Comm_free(&comm);
  for (int round = 0; round < 2; round++) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
  VERIFY(data[0], size * size);
  VERIFY(data[1], 7);
  VERIFY(data[2], 2 * size * size);
}

// Rank 1 comes to the barrier only once rank 0, which waits in it, has
// received.
static void barrier_makes_progress(int rank) {
  int value = rank;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0)
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
              &request);
  if (rank == 1)
    MPI_Ssend(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  VERIFY(value, rank == 0 ? 1 : rank);
}

// The task's message is sent only after the barrier, which it must not hold up.
static void task_blocked_meanwhile(int rank, int size) {
  int value = -1;
#pragma omp task shared(value)
  MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Send(&rank, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD);
#pragma omp taskwait
  VERIFY(value, (rank + 1) % size);
}

// The standard forbids this order, but MPICH allows it.
static void overtaken_by_a_barrier(int rank, int size) {
  int sum = 1;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank != 0)
    MPI_Barrier(MPI_COMM_WORLD);
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                 &request);
  if (rank == 0)
    MPI_Barrier(MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  VERIFY(sum, size);
}

static void body(Place me) {
  int rank = me.rank, size = me.size;
  many_outstanding(rank, size);
  started_in_any_order(rank, size);
  handles_freed(size);
  overtaken_by_a_barrier(rank, size);
  barrier_makes_progress(rank);
  task_blocked_meanwhile(rank, size);
}

SCENARIOS(body, verified_something)
