// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x1 1x3 2x2" %t

#include "scenarios.h"

static int was_cancelled(MPI_Request *request) {
  MPI_Status status;
  int cancelled;
  MPI_Cancel(request);
  MPI_Wait(request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  return cancelled;
}

static void cancel(Place me) {
  int value = 0, found;
  MPI_Request request;
  MPI_Irecv(&value, 1, MPI_INT, me.previous, 1, WORLD, &request);
  EXPECT(was_cancelled(&request));
  MPI_Issend(&value, 1, MPI_INT, me.next, 2, WORLD, &request);
  EXPECT(was_cancelled(&request));
  MPI_Barrier(WORLD);
  MPI_Iprobe(MPI_ANY_SOURCE, 2, WORLD, &found, NO_STATUS);
  EXPECT(!found);
  MPI_Isend(&me.size, 1, MPI_INT, me.next, 1, WORLD, &request);
  EXPECT(!was_cancelled(&request));
  MPI_Recv(&value, 1, MPI_INT, me.previous, 1, WORLD, NO_STATUS);
  EXPECT(value == me.size);
}

static void freed_requests_complete(Place me) {
  int *out = make_ints(50000, me.rank), *in = make_ints(50000, -1);
  MPI_Request request;
  MPI_Isend(out, 50000, MPI_INT, me.next, 0, WORLD, &request);
  MPI_Request_free(&request);
  EXPECT(request == MPI_REQUEST_NULL);
  MPI_Recv(in, 50000, MPI_INT, me.previous, 0, WORLD, NO_STATUS);
  EXPECT(are_ints(in, 50000, me.previous));
  MPI_Barrier(WORLD);
  free(out), free(in);
}

static int query(void *state, MPI_Status *status) {
  status->MPI_TAG = *(int *)state;
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_BYTE, 0);
}
static int release(void *state) { return state ? MPI_SUCCESS : MPI_ERR_ARG; }
static int refuse(void *state, int complete) {
  return complete ? release(state) : MPI_ERR_ARG;
}

// A receive of Weft's, a null request, one of MPICH's and an inactive one.
enum { mixed = 4 };
static void start_mixed(Place me, MPI_Request *requests, int *value) {
  static int tag = 77;
  MPI_Irecv(value, 1, MPI_INT, me.previous, 5, WORLD, &requests[0]);
  requests[1] = MPI_REQUEST_NULL;
  MPI_Grequest_start(query, release, refuse, &tag, &requests[2]);
  MPI_Recv_init(value, 1, MPI_INT, 0, 6, WORLD, &requests[3]);
}

static void mixed_arrays(Place me) {
  MPI_Request requests[mixed];
  MPI_Status statuses[mixed];
  int value, flag, index, count, indices[mixed];

  start_mixed(me, requests, &value);
  MPI_Testany(mixed, requests, &index, &flag, NO_STATUS);
  EXPECT(!flag && index == MPI_UNDEFINED);
  MPI_Grequest_complete(requests[2]);
  MPI_Testall(mixed, requests, &flag, statuses);
  EXPECT(!flag && requests[2] != MPI_REQUEST_NULL);
  MPI_Waitany(mixed, requests, &index, statuses);
  EXPECT(index == 2 && statuses[0].MPI_TAG == 77);
  MPI_Barrier(WORLD);
  MPI_Send(&me.rank, 1, MPI_INT, me.next, 5, WORLD);
  do
    MPI_Request_get_status_some(mixed, requests, &count, indices, statuses);
  while (count == 0);
  EXPECT(count == 1 && requests[0] != MPI_REQUEST_NULL);
  MPI_Waitsome(mixed, requests, &count, indices, statuses);
  EXPECT(count == 1 && indices[0] == 0 && value == me.previous);
  MPI_Testsome(mixed, requests, &count, indices, statuses);
  EXPECT(count == MPI_UNDEFINED);
  MPI_Request_free(&requests[3]);

  start_mixed(me, requests, &value);
  MPI_Send(&me.rank, 1, MPI_INT, me.next, 5, WORLD);
  MPI_Grequest_complete(requests[2]);
  MPI_Waitall(mixed, requests, statuses);
  EXPECT(statuses[0].MPI_TAG == 5 && statuses[1].MPI_TAG == MPI_ANY_TAG);
  EXPECT(statuses[2].MPI_TAG == 77 && requests[2] == MPI_REQUEST_NULL);
  MPI_Request_free(&requests[3]);
}

static void errors_in_statuses(Place me) {
  int values[2] = {0};
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (int i = 0; i < 2; ++i) {
    MPI_Irecv(&values[i], 1, MPI_INT, me.previous, i, WORLD, &requests[i]);
    MPI_Send((int[]){3, 4}, i + 1, MPI_INT, me.next, i, WORLD);
  }
  EXPECT(MPI_Waitall(2, requests, statuses) == MPI_ERR_IN_STATUS);
  EXPECT(statuses[0].MPI_ERROR == MPI_SUCCESS && values[0] == 3);
  EXPECT(class_of(statuses[1].MPI_ERROR) == MPI_ERR_TRUNCATE);
}

// Six partitions meet four, and one arrives while the others are not ready.
static void partitions(Place me) {
  enum { count = 24000 };
  int *out = make_ints(count, me.rank), *in = make_ints(count, -1), arrived;
  MPI_Request requests[2];
  MPI_Psend_init(out, 6, count / 6, MPI_INT, me.next, 0, WORLD, MPI_INFO_NULL,
                 &requests[0]);
  MPI_Precv_init(in, 4, count / 4, MPI_INT, me.previous, 0, WORLD,
                 MPI_INFO_NULL, &requests[1]);
  for (int round = 0; round < 3; ++round) {
    memset(in, 0, sizeof(int) * count);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 1, requests[0]);
    do
      MPI_Parrived(requests[1], 0, &arrived);
    while (!arrived);
    EXPECT(are_ints(in, count / 4, me.previous));
    MPI_Parrived(requests[1], 1, &arrived);
    EXPECT(!arrived);
    MPI_Barrier(WORLD);
    MPI_Pready_list(4, (int[]){5, 2, 4, 3}, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT(are_ints(in, count, me.previous));
  }
  MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
  free(out), free(in);
}

static void empty_partitions(Place me) {
  MPI_Request requests[2];
  int arrived = 0;
  MPI_Psend_init(NULL, 2, 0, MPI_INT, me.rank, 0, WORLD, MPI_INFO_NULL,
                 &requests[0]);
  MPI_Precv_init(NULL, 2, 0, MPI_INT, me.rank, 0, WORLD, MPI_INFO_NULL,
                 &requests[1]);
  MPI_Startall(2, requests);
  MPI_Pready(0, requests[0]);
  while (!arrived)
    MPI_Parrived(requests[1], 0, &arrived);
  MPI_Parrived(requests[1], 1, &arrived);
  EXPECT(!arrived);
  MPI_Pready(1, requests[0]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
}

// Programs that never wait for their small sends count on this.
static void finished_sends_share_a_request(Place me) {
  MPI_Request requests[3];
  int values[100] = {0};
  for (int each = 0; each < 3; ++each)
    MPI_Isend(values, 1 + 40 * each, MPI_INT, me.rank, 0, WORLD,
              &requests[each]);
  EXPECT(requests[0] == requests[1] && requests[1] == requests[2]);
  MPI_Request_free(&requests[0]);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  EXPECT(requests[1] == MPI_REQUEST_NULL && requests[2] == MPI_REQUEST_NULL);
  for (int each = 0; each < 3; ++each)
    MPI_Recv(values, 100, MPI_INT, me.rank, 0, WORLD, NO_STATUS);
}

SCENARIOS(finished_sends_share_a_request, cancel, freed_requests_complete,
          mixed_arrays, errors_in_statuses, partitions, empty_partitions)
