// A bad argument gives the standard's error class. Ranks that disagree on a
// length get an error too, also when they choose different algorithms, and none
// hangs.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x2 1x3 1x5 4x2 5x1" %t

#include "Inputs/forms.h"

enum { Most = 10000, MostRanks = 8 };

static void bad_arguments(MPI_Comm comm) {
  int in[MostRanks], out[MostRanks] = {0}, size = size_of(comm),
                     rank = rank_in(comm);
  VERIFY(CALL(Bcast, Ibcast, in, 1, MPI_INT, size, comm), MPI_ERR_ROOT);
  VERIFY(CALL(Bcast, Ibcast, in, 1, MPI_INT, MPI_ROOT, comm), MPI_ERR_ROOT);
  VERIFY(CALL(Bcast, Ibcast, in, -1, MPI_INT, 0, comm), MPI_ERR_COUNT);
  VERIFY(CALL(Bcast, Ibcast, in, 1, MPI_DATATYPE_NULL, 0, comm), MPI_ERR_TYPE);
  VERIFY(CALL(Bcast, Ibcast, NULL, 1, MPI_INT, 0, comm), MPI_ERR_BUFFER);
  VERIFY(CALL(Allreduce, Iallreduce, out, in, 1, MPI_INT, MPI_OP_NULL, comm),
         MPI_ERR_OP);
  VERIFY(CALL(Allreduce, Iallreduce, out, in, 1, MPI_INT, MPI_REPLACE, comm),
         MPI_ERR_OP);
  VERIFY(CALL(Allreduce, Iallreduce, out, in, 1, MPI_FLOAT, MPI_BAND, comm),
         MPI_ERR_OP);
  VERIFY(CALL(Allreduce, Iallreduce, out, in, 1, MPI_INT, MPI_INT, comm),
         MPI_ERR_OP);
  VERIFY(CALL(Allreduce, Iallreduce, in, in, 1, MPI_INT, MPI_SUM, comm),
         MPI_ERR_BUFFER);
  VERIFY(CALL(Scan, Iscan, out, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm),
         MPI_ERR_BUFFER);
  VERIFY(
      CALL(Allgather, Iallgather, in + rank, 1, MPI_INT, in, 1, MPI_INT, comm),
      MPI_ERR_BUFFER);
  VERIFY(CALL(Alltoall, Ialltoall, in, 1, MPI_INT, in, 1, MPI_INT, comm),
         MPI_ERR_BUFFER);
  VERIFY(CALL(Allgatherv, Iallgatherv, out, 0, MPI_INT, in, NULL, out, MPI_INT,
              comm),
         MPI_ERR_ARG);
  VERIFY(CALL(Neighbor_alltoall, Ineighbor_alltoall, out, 1, MPI_INT, in, 1,
              MPI_INT, comm),
         MPI_ERR_TOPOLOGY);
  out[size - 1] = -1;
  VERIFY(CALL(Reduce_scatter, Ireduce_scatter, out, in, out, MPI_INT, MPI_SUM,
              comm),
         MPI_ERR_COUNT);
}

// The communicator must still work, too.
static void expect_some_error(MPI_Comm comm, int class, int line) {
  int errors = class != MPI_SUCCESS;
  VERIFY(MPI_Allreduce(MPI_IN_PLACE, &errors, 1, MPI_INT, MPI_SUM, comm),
         MPI_SUCCESS);
  expect_equal_at(line, "errors > 0", errors > 0, 1);
}
#define VERIFY_ERROR(...)                                                      \
  expect_some_error(comm, CALL(__VA_ARGS__, comm), __LINE__)

static void mismatched_lengths(MPI_Comm comm, int count) {
  int *out = calloc(count * size_of(comm) + 1, sizeof(int));
  int *in = calloc(count * size_of(comm) + 1, sizeof(int));
  VERIFY_ERROR(Bcast, Ibcast, in, count, MPI_INT, 0);
  VERIFY_ERROR(Gather, Igather, out, count, MPI_INT, in, count, MPI_INT, 0);
  VERIFY_ERROR(Scatter, Iscatter, out, count, MPI_INT, in, count, MPI_INT, 0);
  VERIFY_ERROR(Allgather, Iallgather, out, count, MPI_INT, in, count, MPI_INT);
  VERIFY_ERROR(Alltoall, Ialltoall, out, count, MPI_INT, in, count, MPI_INT);
  VERIFY_ERROR(Reduce, Ireduce, out, in, count, MPI_INT, MPI_SUM, 1);
  VERIFY_ERROR(Allreduce, Iallreduce, out, in, count, MPI_INT, MPI_SUM);
  VERIFY_ERROR(Scan, Iscan, out, in, count, MPI_INT, MPI_SUM);
  VERIFY_ERROR(Reduce_scatter_block, Ireduce_scatter_block, out, in, count,
               MPI_INT, MPI_SUM);
  free(out);
  free(in);
}

static void body(Place me) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  int rank = rank_in(comm), size = size_of(comm);
  const int counts[] = {0, 1, 100, Most / 2 + 1, Most};
  for (mine.form = 0; mine.form < Forms; mine.form++) {
    bad_arguments(comm);
    // One rank, or the last two, have another count than the rest.
    for (int i = 0; i < 25; i++) {
      int odd = i % 3 == 0 && size > 2 ? rank >= size - 2 : rank == i % size;
      if (i / 5 != i % 5)
        mismatched_lengths(comm, counts[odd ? i / 5 : i % 5]);
    }
    int pair[2] = {0, 0};
    VERIFY(CALL(Bcast, Ibcast, pair, rank == 0 ? 2 : 1, MPI_INT, 0, comm),
           rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
  }
  MPI_Comm_free(&comm);
}

SCENARIOS(body, verified_something)
