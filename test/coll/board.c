// The blocking collectives of a node meet on shared lines. They give the bits
// and the errors that messages give, whichever way each rank takes there.
// RUN: %weftcc -O1 %s -o %t
// RUN: env WEFT_STATS=json:/dev/null %in_layouts "1x2 2x1 1x7 3x2" %t

#include "scenarios.h"

static long long messages(void) {
  return ompx_mpi_counter("inline_messages") +
         ompx_mpi_counter("eager_messages") +
         ompx_mpi_counter("direct_messages");
}

// Every order of adding these gives other bits. The nonblocking form uses
// messages, and so does the first call, until the board is set up.
static void same_bits_as_messages(Place me) {
  static const int counts[] = {0, 1, 2, 3, 1023, 1024, 1025, 8193, 100001};
  for (size_t each = 0; each < sizeof counts / sizeof *counts; ++each) {
    const int count = counts[each];
    const size_t bytes = count * sizeof(float);
    float *input = malloc(bytes + 1), *expected = malloc(bytes + 1);
    float *result = malloc(bytes + 1);
    for (int round = 0; round < 6; ++round) {
      for (int i = 0; i < count; ++i)
        input[i] = (me.rank % 2 ? -1e3f : 1e3f) / (float)(3 + me.rank + round) +
                   (float)(i % 97) / 7;
      MPI_Request request;
      MPI_Iallreduce(input, expected, count, MPI_FLOAT, MPI_SUM, WORLD,
                     &request);
      MPI_Wait(&request, NO_STATUS);
      MPI_Allreduce(input, result, count, MPI_FLOAT, MPI_SUM, WORLD);
      EXPECT(memcmp(result, expected, bytes) == 0);
      const int root = round % me.size;
      memset(result, 0, bytes);
      MPI_Reduce(input, result, count, MPI_FLOAT, MPI_SUM, root, WORLD);
      for (int i = 0; i < count && me.rank == root; ++i)
        EXPECT(result[i] - expected[i] < 0.01 &&
               expected[i] - result[i] < 0.01);
      MPI_Allreduce(MPI_IN_PLACE, input, count, MPI_FLOAT, MPI_SUM, WORLD);
      EXPECT(memcmp(input, expected, bytes) == 0);
    }
    free(result), free(expected), free(input);
  }
}

// Appends digits, so the result spells the order.
static void append(void *left, void *right, int *count, MPI_Datatype *type) {
  for (int i = 0; i < *count; ++i) {
    long *into = (long *)right + i, shift = 1;
    while (shift <= *into)
      shift *= 10;
    *into += ((long *)left)[i] * shift;
  }
}

static void in_rank_order(Place me) {
  MPI_Op op;
  MPI_Op_create(append, 0, &op);
  long expected = 0;
  for (int rank = 0; rank < me.size; ++rank)
    expected = 10 * expected + rank + 1;
  for (int count = 1; count <= 3; ++count) {
    long digits[] = {me.rank + 1, me.rank + 1, me.rank + 1};
    MPI_Allreduce(MPI_IN_PLACE, digits, count, MPI_LONG, op, WORLD);
    EXPECT_EQUAL(digits[count - 1], expected);
  }
  MPI_Op_free(&op);
}

// Each rank is late once, for long enough that the others sleep.
static void blocks_need_no_message(Place me) {
  const long long before = messages();
  for (int round = 0; round < me.size && me.size > 4; ++round) {
    int sent[8], received[8];
    for (int peer = 0; peer < me.size; ++peer)
      sent[peer] = 100 * round + 10 * me.rank + peer;
    usleep(me.rank == round ? 5000 : 0);
    MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, WORLD);
    for (int peer = 0; peer < me.size; ++peer)
      EXPECT_EQUAL(received[peer], 100 * round + 10 * peer + me.rank);
    MPI_Allgather(sent, 1, MPI_INT, received, 1, MPI_INT, WORLD);
    for (int peer = 0; peer < me.size; ++peer)
      EXPECT_EQUAL(received[peer], 100 * round + 10 * peer);
  }
  EXPECT_EQUAL(messages(), before);
}

static void other_counts_are_an_error(Place me) {
  static const int pairs[][2] = {
      {4, 8},       {8, 16},      {8, 4096},    {100, 8192},       {0, 8},
      {4096, 4097}, {0, 1 << 16}, {8, 1 << 16}, {1 << 16, 1 << 17}};
  char *bytes = calloc(me.size, 1 << 17);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (size_t each = 0; each < sizeof pairs / sizeof *pairs; ++each) {
    const int count = pairs[each][me.rank == 1];
    int failed = MPI_Allreduce(MPI_IN_PLACE, bytes, count, MPI_BYTE, MPI_BOR,
                               WORLD) != MPI_SUCCESS;
    EXPECT(failed);
    failed = MPI_Alltoall(MPI_IN_PLACE, 0, MPI_BYTE, bytes, count, MPI_BYTE,
                          WORLD) != MPI_SUCCESS;
    EXPECT_EQUAL(
        MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_LOR, WORLD),
        MPI_SUCCESS);
    EXPECT(failed);
  }
  EXPECT_ERROR(me.rank == 0 ? MPI_Barrier(WORLD)
                            : MPI_Allreduce(MPI_IN_PLACE, bytes, 3, MPI_BYTE,
                                            MPI_BOR, WORLD),
               MPI_ERR_TRUNCATE);
  free(bytes);
}

// A board's memory is reused, and must come back without old stamps.
static void communicators_come_and_go(Place me) {
  for (int round = 0; round < 12; ++round) {
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int call = 0; call < 7; ++call) {
      int sums[3] = {round, call, round};
      MPI_Allreduce(MPI_IN_PLACE, sums, 1 + call % 3, MPI_INT, MPI_SUM, comm);
      EXPECT_EQUAL(sums[0], round * me.size);
    }
    MPI_Comm_free(&comm);
  }
}

SCENARIOS(same_bits_as_messages, in_rank_order, blocks_need_no_message,
          other_counts_are_an_error, communicators_come_and_go)
