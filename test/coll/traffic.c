// What a collective sends: no rank serves all the others, an MPI_Alltoallv
// leaves out its empty blocks, and long data leaves through several ranks.
// RUN: %weftcc -O1 %s -o %t
// RUN: env WEFT_STATS=json:/dev/null MPIR_CVAR_NOLOCAL=1 %in_layouts 2x16 %t

#include "scenarios.h"

enum { Ranks = 32, Depth = 5 };

static long long messages_sent(void) {
  return ompx_mpi_counter("inline_messages") +
         ompx_mpi_counter("eager_messages") +
         ompx_mpi_counter("direct_messages") +
         ompx_mpi_counter("process_collectives");
}

// On a new communicator, which has no fastboxes yet to hide messages in.
#define EXPECT_MESSAGES(most, call)                                            \
  do {                                                                         \
    MPI_Comm comm = MPI_COMM_NULL;                                             \
    MPI_Comm_dup(WORLD, &comm);                                                \
    const long long before = messages_sent();                                  \
    call;                                                                      \
    EXPECT(messages_sent() - before <= (most));                                \
    MPI_Comm_free(&comm);                                                      \
  } while (0)

static void no_rank_serves_all(Place me) {
  (void)me;
  int out[Ranks] = {0}, in[Ranks];
  EXPECT_MESSAGES(Depth, MPI_Barrier(comm));
  EXPECT_MESSAGES(Depth, MPI_Bcast(out, 1, MPI_INT, 7, comm));
  EXPECT_MESSAGES(Depth, MPI_Scatter(out, 1, MPI_INT, in, 1, MPI_INT, 7, comm));
  EXPECT_MESSAGES(Depth, MPI_Allgather(out, 1, MPI_INT, in, 1, MPI_INT, comm));
  EXPECT_MESSAGES(Depth,
                  MPI_Reduce_scatter_block(out, in, 1, MPI_INT, MPI_SUM, comm));
  EXPECT_MESSAGES(3 * Depth,
                  MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm));
}

static void empty_blocks_stay_home(Place me) {
  int to[Ranks] = {0}, from[Ranks] = {0}, at[Ranks] = {0}, in = -1;
  to[me.next] = from[me.previous] = 1;
  EXPECT_MESSAGES(Depth + 1, MPI_Alltoallv(&me.rank, to, at, MPI_INT, &in, from,
                                           at, MPI_INT, comm));
  EXPECT_EQUAL(in, me.previous);

  // A block that is empty for one side only: too long, and then too short.
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  from[me.previous] = me.rank != 16;
  const int code =
      MPI_Alltoallv(&me.rank, to, at, MPI_INT, &in, from, at, MPI_INT, WORLD);
  EXPECT(me.rank != 16 || class_of(code) == MPI_ERR_TRUNCATE);
  from[me.previous] = 1;
  to[me.next] = me.rank != 15;
  in = -1;
  EXPECT_EQUAL(
      MPI_Alltoallv(&me.rank, to, at, MPI_INT, &in, from, at, MPI_INT, WORLD),
      MPI_SUCCESS);
  EXPECT_EQUAL(in, me.rank == 16 ? -1 : me.previous);
}

static int senders_since(long long before) {
  int senders = ompx_mpi_counter("process_collectives") > before;
  MPI_Allreduce(MPI_IN_PLACE, &senders, 1, MPI_INT, MPI_SUM, WORLD);
  return senders;
}

static void long_data_takes_many_channels(Place me) {
  enum { Long = 70000 };
  int *values = make_ints(Long, me.rank);
  long long before = ompx_mpi_counter("process_collectives");
  MPI_Bcast(values, Long, MPI_INT, 0, WORLD);
  EXPECT_EQUAL(senders_since(before), 8);
  before = ompx_mpi_counter("process_collectives");
  MPI_Allreduce(MPI_IN_PLACE, values, Long, MPI_INT, MPI_MAX, WORLD);
  EXPECT_EQUAL(senders_since(before), Ranks);
  free(values);
}

SCENARIOS(no_rank_serves_all, empty_blocks_stay_home,
          long_data_takes_many_channels)
