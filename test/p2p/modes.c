// Every send mode delivers every size, on each side of each protocol's limit.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x1 1x2 1x3 2x2 3x1" %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 2x2 %t

#include "scenarios.h"

static const int sizes[] = {0, 1, 10, 11, 2048, 2049, 8191, 8192, 300001};
enum { size_count = sizeof sizes / sizeof *sizes };

typedef int Blocking(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int Starting(const void *, int, MPI_Datatype, int, int, MPI_Comm,
                     MPI_Request *);

static void pass_around(Place me, Blocking *blocking, Starting *starting,
                        int is_persistent) {
  for (int i = 0; i < size_count; ++i) {
    int *out = make_ints(sizes[i], me.rank), *in = make_ints(sizes[i] + 1, -1);
    MPI_Request receive, send = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_Irecv(in, sizes[i] + 1, MPI_INT, me.previous, i, WORLD, &receive);
    MPI_Barrier(WORLD); // for the ready mode
    if (blocking)
      blocking(out, sizes[i], MPI_INT, me.next, i, WORLD);
    else
      starting(out, sizes[i], MPI_INT, me.next, i, WORLD, &send);
    if (is_persistent)
      MPI_Start(&send);
    MPI_Wait(&send, NO_STATUS);
    EXPECT((send != MPI_REQUEST_NULL) == is_persistent);
    if (is_persistent)
      MPI_Request_free(&send);
    MPI_Wait(&receive, &status);
    EXPECT(status.MPI_SOURCE == me.previous && status.MPI_TAG == i);
    EXPECT(count_in(&status, MPI_INT) == sizes[i]);
    EXPECT(are_ints(in, sizes[i], me.previous));
    free(out), free(in);
  }
}

static void all_modes(Place me) {
  Blocking *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
  Starting *const starting[] = {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend};
  Starting *const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init,
                                  MPI_Bsend_init};
  void *address;
  int size;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (int mode = 0; mode < 4; ++mode) {
    pass_around(me, blocking[mode], NULL, 0);
    pass_around(me, NULL, starting[mode], 0);
    pass_around(me, NULL, persistent[mode], 1);
  }
  MPI_Buffer_detach(&address, &size);
  EXPECT(address == MPI_BUFFER_AUTOMATIC);
}

static void exchanges(Place me) {
  for (int i = 0; i < size_count; ++i) {
    const int count = sizes[i];
    int *mine = make_ints(count, me.rank), *in = make_ints(count, -1);
    MPI_Request request;
    MPI_Status status;
    MPI_Sendrecv(mine, count, MPI_INT, me.next, 1, in, count, MPI_INT,
                 me.previous, 1, WORLD, NO_STATUS);
    EXPECT(are_ints(in, count, me.previous));
    MPI_Sendrecv_replace(in, count, MPI_INT, me.previous, 2, me.next, 2, WORLD,
                         NO_STATUS);
    EXPECT(are_ints(in, count, me.rank));
    MPI_Isendrecv_replace(in, count, MPI_INT, me.previous, 3, me.next, 3, WORLD,
                          &request);
    MPI_Wait(&request, &status);
    EXPECT(are_ints(in, count, me.next) && status.MPI_SOURCE == me.next);
    MPI_Isendrecv(mine, count, MPI_INT, me.rank, 4, in, count, MPI_INT, me.rank,
                  4, WORLD, &request);
    MPI_Wait(&request, NO_STATUS);
    EXPECT(are_ints(in, count, me.rank));
    free(mine), free(in);
  }
}

static void synchronous_send_waits_for_its_receive(Place me) {
  int value = 7, done;
  MPI_Request request;
  MPI_Issend(&me.rank, 1, MPI_INT, me.next, 0, WORLD, &request);
  MPI_Probe(me.previous, 0, WORLD, NO_STATUS);
  MPI_Barrier(WORLD);
  MPI_Test(&request, &done, NO_STATUS);
  EXPECT(!done);
  MPI_Barrier(WORLD);
  MPI_Recv(&value, 1, MPI_INT, me.previous, 0, WORLD, NO_STATUS);
  MPI_Wait(&request, NO_STATUS);
  EXPECT(value == me.previous);
}

static void buffered_sends_are_limited_by_their_buffer(Place me) {
  enum { count = 50000, room = 4 * count + MPI_BSEND_OVERHEAD };
  int *values = make_ints(count, me.rank), size;
  void *memory = malloc(room), *detached;
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  EXPECT(class_of(MPI_Bsend(values, 1, MPI_INT, 0, 0, comm)) == MPI_ERR_BUFFER);
  MPI_Comm_attach_buffer(comm, memory, room);
  EXPECT(MPI_Bsend(values, count, MPI_INT, me.next, 0, comm) == MPI_SUCCESS);
  EXPECT(class_of(MPI_Bsend(values, 1, MPI_INT, 0, 0, comm)) == MPI_ERR_BUFFER);
  MPI_Barrier(comm);
  MPI_Recv(values, count, MPI_INT, me.previous, 0, comm, NO_STATUS);
  EXPECT(are_ints(values, count, me.previous));
  MPI_Comm_detach_buffer(comm, &detached, &size);
  EXPECT(detached == memory && size == room);
  MPI_Comm_free(&comm);
  free(memory), free(values);
}

static void null_process(Place me) {
  MPI_Status status;
  MPI_Request request;
  MPI_Send(&me.rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  MPI_Irecv(&me.rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
  MPI_Wait(&request, &status);
  EXPECT(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
  EXPECT(count_in(&status, MPI_INT) == 0);
}

static void truncation(Place me) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (int count = 4; count < 1000000; count *= 30) {
    int *out = make_ints(count, me.rank), *in = make_ints(count, -1);
    const int guard = in[count - 1];
    const int code =
        MPI_Sendrecv(out, count, MPI_INT, me.next, 0, in, count - 1, MPI_INT,
                     me.previous, 0, WORLD, NO_STATUS);
    EXPECT(class_of(code) == MPI_ERR_TRUNCATE && in[count - 1] == guard);
    free(out), free(in);
  }
}

SCENARIOS(all_modes, exchanges, synchronous_send_waits_for_its_receive,
          buffered_sends_are_limited_by_their_buffer, null_process, truncation)
