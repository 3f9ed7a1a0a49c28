// Messages arrive although their sender, or their receiver, makes no further
// call.
// RUN: %weftcc -O1 %s -o %t
// RUN: rm -f %t.sign && env SIGN=%t.sign %in_layouts "1x2 2x1" %t
// RUN: env SIGN=%t.sign MPIR_CVAR_CH4_CMA_ENABLE=0 %in_layouts 2x1 %t
// RUN: env SIGN=%t.sign MPIR_CVAR_NOLOCAL=1 %in_layouts 2x1 %t

#include "scenarios.h"

#include <fcntl.h>

#define SIGN getenv("SIGN") // the name of a file

static void give_sign(void) { close(creat(SIGN, 0600)); }

static void await_sign(void) {
  while (unlink(SIGN) != 0)
    usleep(1000);
}

// Many times what a ring holds.
static void backlog(Place me) {
  enum { messages = 5000 };
  if (me.rank == 0) {
    for (int i = 0; i < messages; ++i)
      MPI_Send(&i, 1, MPI_INT, 1, 0, WORLD);
    give_sign();
    while (access(SIGN, F_OK) == 0)
      usleep(1000);
    return;
  }
  while (access(SIGN, F_OK) != 0)
    usleep(1000);
  for (int i = 0, value; i < messages; ++i) {
    MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, NO_STATUS);
    EXPECT(value == i);
  }
  unlink(SIGN);
}

enum { count = 300000 };
enum Start {
  nonblocking,
  buffered,
  persistent,
  partitioned,
  broadcast,
  starts
};

static MPI_Datatype make_element(int has_gaps) {
  MPI_Datatype type;
  MPI_Type_create_resized(MPI_INT, 0, (1 + has_gaps) * sizeof(int), &type);
  MPI_Type_commit(&type);
  return type;
}

static MPI_Request start_sending(enum Start how, int *values,
                                 MPI_Datatype type) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (how == nonblocking)
    MPI_Isend(values, count, type, 1, 0, WORLD, &request);
  else if (how == buffered)
    MPI_Bsend(values, count, type, 1, 0, WORLD);
  else if (how == persistent)
    MPI_Send_init(values, count, type, 1, 0, WORLD, &request);
  else if (how == partitioned)
    MPI_Psend_init(values, 2, count / 2, type, 1, 0, WORLD, MPI_INFO_NULL,
                   &request);
  else
    MPI_Ibcast(values, count, type, 0, WORLD, &request);
  if (how == persistent || how == partitioned)
    MPI_Start(&request);
  if (how == partitioned)
    MPI_Pready_range(0, 1, request);
  return request;
}

static MPI_Request start_receiving(enum Start how, int *values,
                                   MPI_Datatype type) {
  MPI_Request request;
  if (how == partitioned) {
    MPI_Precv_init(values, 2, count / 2, type, 0, 0, WORLD, MPI_INFO_NULL,
                   &request);
    MPI_Start(&request);
  } else if (how == broadcast) {
    MPI_Ibcast(values, count, type, 0, WORLD, &request);
  } else {
    MPI_Irecv(values, count, type, 0, 0, WORLD, &request);
  }
  return request;
}

// Bit 0 of `gaps` is the sender's, and bit 1 the receiver's.
static void transfer(Place me, enum Start how, int gaps, int absent_rank) {
  const int stride = 1 + (gaps >> me.rank & 1);
  MPI_Datatype type = make_element(stride - 1);
  int *values = calloc(count, stride * sizeof(int));
  for (int i = 0; i < count && me.rank == 0; ++i)
    values[i * stride] = i;
  if (me.rank == 1 && absent_rank == 1)
    MPI_Probe(0, 0, WORLD, NO_STATUS);
  MPI_Request request =
      (me.rank == 0 ? start_sending : start_receiving)(how, values, type);
  if (me.rank == absent_rank)
    await_sign();
  MPI_Wait(&request, NO_STATUS);
  if (me.rank != absent_rank)
    give_sign();
  for (int i = 0; i < count; ++i)
    EXPECT(values[i * stride] == i);
  if (request != MPI_REQUEST_NULL)
    MPI_Request_free(&request);
  MPI_Type_free(&type);
  free(values);
  MPI_Barrier(WORLD);
}

static void sender_computes(Place me) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (enum Start how = 0; how < starts; ++how)
    for (int gaps = 0; gaps < 4; ++gaps)
      transfer(me, how, gaps, 0);
}

static void receiver_computes_after_match(Place me) {
  for (int gaps = 0; gaps < 4; ++gaps)
    transfer(me, nonblocking, gaps, 1);
}

static void receiver_computes_after_posting(Place me) {
  for (int length = 1; length <= count; length += count - 1) {
    int *values = make_ints(length, me.rank);
    MPI_Request request = MPI_REQUEST_NULL;
    if (me.rank == 0) {
      usleep(50000);
      MPI_Ssend(values, length, MPI_INT, 1, 0, WORLD);
      give_sign();
    } else {
      MPI_Irecv(values, length, MPI_INT, 0, 0, WORLD, &request);
      await_sign();
    }
    MPI_Wait(&request, NO_STATUS);
    EXPECT(are_ints(values, length, 0));
    free(values);
    MPI_Barrier(WORLD);
  }
}

SCENARIOS(backlog, sender_computes, receiver_computes_after_match,
          receiver_computes_after_posting)
