// Every protocol within a node, with and without cross-memory attach.
// RUN: %weftcc -O2 %s -o %t
// RUN: %in_layouts "1x2 2x1 2x2" %t
// RUN: env MPIR_CVAR_CH4_CMA_ENABLE=0 %in_layouts "2x1 3x1" %t

#include "scenarios.h"

// On both sides of the limits of a slot, an eager message and a pipeline.
static const int counts[] = {0,    10,    11,    511,   512,   1025,  2048,
                             2049, 16383, 16384, 16385, 70001, 600000};
enum { untouched = -7 };

static MPI_Datatype every(int stride) {
  MPI_Datatype type;
  MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int), &type);
  MPI_Type_commit(&type);
  return type;
}

static void pass_on(Place me, int count, int send_stride, int receive_stride,
                    int arrives_first) {
  int *sent = make_ints(2L * count, me.rank);
  int *expected = make_ints(2L * count, me.previous);
  int *received = malloc(sizeof(int) * (2L * count + 1));
  for (long i = 0; i <= 2L * count; ++i)
    received[i] = untouched;
  MPI_Datatype send_type = every(send_stride);
  MPI_Datatype receive_type = every(receive_stride);
  MPI_Request requests[2];
  MPI_Isend(sent, count, send_type, me.next, 0, WORLD, &requests[0]);
  if (arrives_first)
    MPI_Probe(me.previous, 0, WORLD, NO_STATUS);
  MPI_Irecv(received, count, receive_type, me.previous, 0, WORLD, &requests[1]);
  MPI_Type_free(&send_type);
  MPI_Type_free(&receive_type);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (long i = 0; i <= 2L * count; ++i)
    EXPECT(received[i] == (i % receive_stride == 0 && i / receive_stride < count
                               ? expected[i / receive_stride * send_stride]
                               : untouched));
  free(sent);
  free(expected);
  free(received);
}

static void sizes_and_layouts(Place me) {
  for (size_t size = 0; size < sizeof counts / sizeof *counts; ++size)
    for (int way = 0; way < 8; ++way)
      pass_on(me, counts[size], 1 + way % 2, 1 + way / 2 % 2, way / 4);
}

static void truncation(Place me) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (int count = 3000; count < 1000000; count *= 4) {
    int *sent = make_ints(count, me.rank);
    int *received = make_ints(count, -1);
    const int after = received[count / 2];
    const int code =
        MPI_Sendrecv(sent, count, MPI_INT, me.next, 0, received, count / 2,
                     MPI_INT, me.previous, 0, WORLD, NO_STATUS);
    EXPECT(class_of(code) == MPI_ERR_TRUNCATE);
    EXPECT(are_ints(received, count / 2, me.previous));
    EXPECT(received[count / 2] == after);
    free(sent);
    free(received);
  }
}

// Short and long messages of one sender take different ways, and keep order.
static void mixed_burst(Place me) {
  enum { messages = 300, longest = 30000 };
  int *sent = make_ints(longest, me.rank);
  int *received = make_ints(longest, -1);
  MPI_Request requests[messages];
  for (int i = 0; i < messages; ++i)
    MPI_Isend(sent, i * i * 37 % longest, MPI_INT, me.next, 0, WORLD,
              &requests[i]);
  for (int i = 0; i < messages; ++i) {
    MPI_Status status;
    MPI_Recv(received, longest, MPI_INT, me.previous, 0, WORLD, &status);
    EXPECT(count_in(&status, MPI_INT) == i * i * 37 % longest);
    EXPECT(are_ints(received, i * i * 37 % longest, me.previous));
  }
  MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
  free(sent);
  free(received);
}

SCENARIOS(sizes_and_layouts, truncation, mixed_burst)
