// ompx_mpi_detach lets dependences order communication and computation.
// RUN: %weftcc %s -o %t
// RUN: for policy in active passive; do \
// RUN:   env OMP_WAIT_POLICY=$policy %in_layouts "1x2 2x2" %t || exit; done

// RUN: for n in 1 2; do \
// RUN:   env WEFT_OPENMP_INTEGRATION=off not %weftrun -n $n -t 2 %t relay \
// RUN:   | FileCheck %s --check-prefix=OFF || exit; done
// OFF: stuck

#include "scenarios.h"

enum { rounds = 50, count = 1 << 14 };

// Each round passes on what the previous one received.
static void relay(Place me) {
  int(*buffers)[count] = calloc(2, sizeof *buffers);
  for (int round = 0; round < rounds; ++round) {
    omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(inout : buffers[0])
    {
      MPI_Request requests[2];
      MPI_Irecv(buffers[1], count, MPI_INT, me.previous, 0, MPI_COMM_WORLD,
                &requests[0]);
      MPI_Issend(buffers[0], count, MPI_INT, me.next, 0, MPI_COMM_WORLD,
                 &requests[1]);
      ompx_mpi_detach(2, requests, event);
    }
#pragma omp task depend(inout : buffers[0])
    buffers[0][count - 1] = buffers[1][count - 1] + 1;
  }
#pragma omp taskwait
  EXPECT(buffers[0][count - 1] == rounds);
  free(buffers);
}

static void nothing_to_wait_for(Place me) {
  omp_event_handle_t event = 0;
#pragma omp task detach(event)
  ompx_mpi_detach(0, NULL, event);
#pragma omp task detach(event)
  {
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[1]);
    ompx_mpi_detach(2, requests, event);
  }
#pragma omp taskwait
}

// A barrier waits for a detached task whose parent has long finished.
static void grandchild(Place me) {
  int value = -1, rank = rank_in(WORLD);
#pragma omp task shared(value)
  {
    omp_event_handle_t event = 0;
#pragma omp task detach(event) shared(value)
    {
      MPI_Request request;
      MPI_Irecv(&value, 1, MPI_INT, me.previous, 0, MPI_COMM_WORLD, &request);
      ompx_mpi_detach(1, &request, event);
    }
  }
  if (rank == 1)
    usleep(30000);
  MPI_Send(&rank, 1, MPI_INT, me.next, 0, MPI_COMM_WORLD);
#pragma omp barrier
  EXPECT(value == me.previous);
}

static void reduction(Place me) {
  int ranks = 1, seen = 0, size;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : ranks) shared(ranks)
  {
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                   &request);
    ompx_mpi_detach(1, &request, event);
  }
#pragma omp task depend(in : ranks) shared(ranks, seen)
  seen = ranks;
#pragma omp taskwait
  EXPECT(seen == size);
}

// The creator goes on when the body ends, but the dependent task must not.
static void undeferred(Place me) {
#if __has_feature(thread_sanitizer)
  // With a tool, libomp 19 aborts at any such task on a worker.
  if (omp_get_thread_num() != 0)
    return;
#endif
  int value = -1, seen = -1;
  omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : value) shared(value) if (0)
  {
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    ompx_mpi_detach(1, &request, event);
  }
#pragma omp task depend(in : value) shared(value, seen)
  seen = value;
#pragma omp taskyield
  MPI_Send(&me.size, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
#pragma omp taskwait
  EXPECT(seen == me.size);
}

SCENARIOS_APART({"relay", relay, 2}, {"relay_alone", relay, 1},
                {"nothing", nothing_to_wait_for, 2},
                {"grandchild", grandchild, 2},
                {"grandchild_alone", grandchild, 1},
                {"reduction", reduction, 2}, {"undeferred", undeferred, 2},
                {"undeferred_alone", undeferred, 1})
