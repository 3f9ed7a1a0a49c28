// Wildcards, order and probes, under every matcher and every way of using VCIs.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x1 1x4 2x2 3x2" %t
// RUN: env WEFT_MATCHER=list %in_layouts 1x3 %t
// RUN: env WEFT_VCIS=1 %in_layouts 2x3 %t
// RUN: env WEFT_VCI_POLICY=round-robin %in_layouts 2x3 %t
// RUN: env WEFT_PROGRESS=serial %in_layouts 2x2 %t

#include "scenarios.h"

enum { messages = 300, longest = 3000 };

static int length_of(int number) { return number % 7 == 3 ? longest : 1; }

// Small and large messages take different paths, and must not overtake.
static void all_to_all_in_order(Place me, int probes) {
  MPI_Request *sends = malloc(sizeof *sends * messages * me.size);
  int *out = malloc(sizeof(int) * (messages + longest)), in[longest];
  int *expected = calloc(me.size, sizeof(int));
  for (int number = 0; number < messages + longest; ++number)
    out[number] = number;
  for (int number = 0; number < messages; ++number)
    for (int peer = 0; peer < me.size; ++peer)
      MPI_Isend(out + number, length_of(number), MPI_INT, peer, number % 5,
                WORLD, &sends[number * me.size + peer]);
  for (int left = messages * me.size; left > 0; --left) {
    MPI_Status status;
    MPI_Message message;
    int found = 0;
    if (!probes) {
      MPI_Recv(in, longest, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
               &status);
    } else if (left % 2) {
      while (!found)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &status);
      MPI_Recv(in, count_in(&status, MPI_INT), MPI_INT, status.MPI_SOURCE,
               status.MPI_TAG, WORLD, NO_STATUS);
    } else {
      MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status);
      MPI_Mrecv(in, longest, MPI_INT, &message, NO_STATUS);
    }
    const int number = expected[status.MPI_SOURCE]++;
    EXPECT(in[0] == number && status.MPI_TAG == number % 5);
    EXPECT(count_in(&status, MPI_INT) == length_of(number));
  }
  MPI_Waitall(messages * me.size, sends, MPI_STATUSES_IGNORE);
  free(sends), free(out), free(expected);
}

static void wildcard_receives(Place me) { all_to_all_in_order(me, 0); }
static void probes_race_with_senders(Place me) { all_to_all_in_order(me, 1); }

static void earliest_receive_wins(Place me) {
  int in[4];
  MPI_Request requests[4];
  MPI_Irecv(&in[0], 1, MPI_INT, me.previous, 9, WORLD, &requests[0]);
  MPI_Irecv(&in[1], 1, MPI_INT, MPI_ANY_SOURCE, 9, WORLD, &requests[1]);
  MPI_Irecv(&in[2], 1, MPI_INT, me.previous, 9, WORLD, &requests[2]);
  MPI_Irecv(&in[3], 1, MPI_INT, me.previous, MPI_ANY_TAG, WORLD, &requests[3]);
  MPI_Barrier(WORLD);
  for (int number = 0; number < 4; ++number)
    MPI_Send(&number, 1, MPI_INT, me.next, 9, WORLD);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  EXPECT(in[0] == 0 && in[1] == 1 && in[2] == 2 && in[3] == 3);
}

static void matched_probe_takes_the_message(Place me) {
  MPI_Message message;
  MPI_Request request;
  int found, value;
  MPI_Send(&me.rank, 1, MPI_INT, me.next, 1, WORLD);
  do
    MPI_Improbe(me.previous, 1, WORLD, &found, &message, NO_STATUS);
  while (!found);
  MPI_Iprobe(me.previous, 1, WORLD, &found, NO_STATUS);
  EXPECT(!found);
  MPI_Imrecv(&value, 1, MPI_INT, &message, &request);
  MPI_Wait(&request, NO_STATUS);
  EXPECT(value == me.previous && message == MPI_MESSAGE_NULL);
  MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, NO_STATUS);
  EXPECT(message == MPI_MESSAGE_NO_PROC);
  MPI_Mrecv(&value, 1, MPI_INT, &message, NO_STATUS);
}

SCENARIOS(wildcard_receives, probes_race_with_senders, earliest_receive_wins,
          matched_probe_takes_the_message)
