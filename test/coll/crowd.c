// Far more ranks than cores, and many short-lived communicators.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x256 2x70" %t
// RUN: env OMP_NUM_THREADS=8 %run taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" %t | grep -x "done on 8 ranks"

#include "Inputs/forms.h"

#include <stdatomic.h>

#include <omp.h>

enum { Long = 3000 };

static void round_on(MPI_Comm comm, int round) {
  static atomic_int arrivals;
  int rank = rank_in(comm), size = size_of(comm), root = 37 * round % size;
  atomic_fetch_add(&arrivals, 1);
  MPI_Barrier(comm);
  VERIFY(atomic_load(&arrivals) >= (round + 1) * omp_get_num_threads(), 1);

  int out[Long], in[Long], count = round % 2 ? Long : 1;
  for (int i = 0; i < Long; i++)
    out[i] = rank + i;
  MPI_Allreduce(out, in, count, MPI_INT, MPI_MAX, comm);
  VERIFY(in[count - 1], size + count - 2);
  MPI_Reduce(out, in, count, MPI_INT, MPI_MIN, root, comm);
  MPI_Bcast(in, count, MPI_INT, root, comm);
  VERIFY(in[count - 1], count - 1);
  MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm);
  VERIFY(in[root], root + rank);
  MPI_Allgather(out, 1, MPI_INT, in, 1, MPI_INT, comm);
  VERIFY(in[root], root);
}

static void body(Place me) {
  for (int round = 0; round < 10; round++) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    round_on(comm, round);
    MPI_Comm_free(&comm);
  }
}

SCENARIOS(body, verified_something)
