// The algorithms for long data give the right result on one node and on
// several, and ranks that disagree about a long size get an error.
// RUN: %weftcc -O2 %s -o %t
// RUN: %in_layouts "1x2 1x6 2x3" %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 3x4 %t

#include "Inputs/forms.h"

// Several segments of a pipeline, and an odd rest.
enum { Long = 150001, Block = 12001 };

static int is_sum(const int *values, int count, int first, int size) {
  for (int i = 0; i < count; i++)
    if (values[i] != size * (size - 1) / 2 * 1000003 + size * (first + i))
      return 0;
  return 1;
}

static void reductions(MPI_Comm comm, int rank, int size) {
  int *out = make_ints(Long, rank), *in = make_ints(Long, 0);
  CALL(Allreduce, Iallreduce, out, in, Long, MPI_INT, MPI_SUM, comm);
  VERIFY(is_sum(in, Long, 0, size), 1);
  const int root = (size - 1 - 5 * mine.form % size) % size;
  memcpy(in, out, Long * sizeof(int));
  CALL(Reduce, Ireduce, rank == root ? MPI_IN_PLACE : out, in, Long, MPI_INT,
       MPI_SUM, root, comm);
  VERIFY(rank != root || is_sum(in, Long, 0, size), 1);
  int counts[12], first = 0;
  for (int other = 0; other < size; other++) {
    counts[other] = other % 3 == 1 ? 0 : Block + other;
    first += other < rank ? counts[other] : 0;
  }
  CALL(Reduce_scatter, Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM,
       comm);
  VERIFY(is_sum(in, counts[rank], first, size), 1);
  free(in);
  free(out);
}

static void movements(MPI_Comm comm, int rank, int size) {
  const int root = (1 + 4 * mine.form) % size;
  int *own = make_ints(Block, rank), *all = make_ints(Long, rank);
  CALL(Bcast, Ibcast, all, Long, MPI_INT, root, comm);
  VERIFY(are_ints(all, Long, root), 1);
  CALL(Allgather, Iallgather, own, Block, MPI_INT, all, Block, MPI_INT, comm);
  for (int other = 0; other < size; other++)
    VERIFY(are_ints(all + other * Block, Block, other), 1);
  memset(own, 0, Block * sizeof(int));
  CALL(Scatter, Iscatter, all, Block, MPI_INT, own, Block, MPI_INT, root, comm);
  VERIFY(are_ints(own, Block, rank), 1);
  memset(all, 0, Long * sizeof(int));
  CALL(Gather, Igather, own, Block, MPI_INT, all, Block, MPI_INT, root, comm);
  for (int other = 0; rank == root && other < size; other++)
    VERIFY(are_ints(all + other * Block, Block, other), 1);
  free(all);
  free(own);
}

// The persistent form runs with the ranks of the processes mixed.
static void right_results(Place me) {
  MPI_Comm mixed = MPI_COMM_NULL;
  MPI_Comm_split(WORLD, 0, me.rank % 3 == 1, &mixed);
  for (mine.form = 0; mine.form < Forms; mine.form++) {
    const MPI_Comm comm = mine.form == Persistent ? mixed : WORLD;
    reductions(comm, rank_in(comm), me.size);
    movements(comm, rank_in(comm), me.size);
  }
  MPI_Comm_free(&mixed);
}

static void some_rank_fails(int class) {
  int errors = class != MPI_SUCCESS;
  MPI_Allreduce(MPI_IN_PLACE, &errors, 1, MPI_INT, MPI_SUM, WORLD);
  VERIFY(errors > 0, 1);
}

// One rank has a short size, or another long one.
static void sizes_disagree(Place me) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  int *out = make_ints(Long, 0), *in = make_ints(Long, 0);
  for (int round = 0; round < 4; round++) {
    mine.form = round % 2;
    const int is_odd = me.rank == (round < 2 ? me.size / 2 : 0);
    const int count = !is_odd ? Long : round % 3 == 0 ? 5 : Long / 2;
    const int block = !is_odd ? Block : round % 3 == 0 ? 5 : Block - 2000;
    some_rank_fails(CALL(Bcast, Ibcast, in, count, MPI_INT, 0, WORLD));
    some_rank_fails(
        CALL(Reduce, Ireduce, out, in, count, MPI_INT, MPI_SUM, 0, WORLD));
    some_rank_fails(CALL(Allgather, Iallgather, out, block, MPI_INT, in, block,
                         MPI_INT, WORLD));
  }
  free(in);
  free(out);
}

SCENARIOS(right_results, sizes_disagree, verified_something)
