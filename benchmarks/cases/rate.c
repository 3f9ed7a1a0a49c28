/* Windows of messages from each leader to its peer, with an acknowledgement
   for each window. This is the message rate, the bandwidth, Multirate pairwise
   and the lock-granularity test. The time is per message, over all pairs. */

#include "cases.h"

#include <stdlib.h>

typedef struct {
  Pair pair;
  char *slots;
  MPI_Request *requests;
  size_t stride;
  int bytes, window;
  uint64_t sent;
} Stream;

static void *slot(const Stream *stream, int index) {
  return stream->slots + index * stream->stride;
}

static void send_window(const Stream *stream) {
  const Pair *pair = &stream->pair;
  if (options.prepost)
    MPI_Recv(NULL, 0, MPI_BYTE, pair->peer, pair->receive_tag, pair->comm,
             MPI_STATUS_IGNORE);
  if (options.blocking) {
    for (int i = 0; i < stream->window; i++)
      MPI_Send(slot(stream, i), stream->bytes, MPI_BYTE, pair->peer,
               pair->send_tag, pair->comm);
  } else {
    for (int i = 0; i < stream->window; i++)
      MPI_Isend(slot(stream, i), stream->bytes, MPI_BYTE, pair->peer,
                pair->send_tag, pair->comm, &stream->requests[i]);
    MPI_Waitall(stream->window, stream->requests, MPI_STATUSES_IGNORE);
  }
  if (!options.prepost)
    MPI_Recv(NULL, 0, MPI_BYTE, pair->peer, pair->receive_tag, pair->comm,
             MPI_STATUS_IGNORE);
}

static void receive_window(const Stream *stream) {
  const Pair *pair = &stream->pair;
  for (int i = 0; i < stream->window; i++)
    MPI_Irecv(slot(stream, i), stream->bytes, MPI_BYTE, pair->peer,
              pair->receive_tag, pair->comm, &stream->requests[i]);
  if (options.prepost)
    MPI_Send(NULL, 0, MPI_BYTE, pair->peer, pair->send_tag, pair->comm);
  MPI_Waitall(stream->window, stream->requests, MPI_STATUSES_IGNORE);
  if (!options.prepost)
    MPI_Send(NULL, 0, MPI_BYTE, pair->peer, pair->send_tag, pair->comm);
}

/* The second half of the slots and of the requests is for the receives. */
static void exchange_with_itself(const Stream *stream) {
  const Pair *pair = &stream->pair;
  const int window = stream->window;
  for (int i = window; i < 2 * window; i++)
    MPI_Irecv(slot(stream, i), stream->bytes, MPI_BYTE, pair->peer,
              pair->receive_tag, pair->comm, &stream->requests[i]);
  for (int i = 0; i < window; i++)
    MPI_Isend(slot(stream, i), stream->bytes, MPI_BYTE, pair->peer,
              pair->send_tag, pair->comm, &stream->requests[i]);
  MPI_Waitall(2 * window, stream->requests, MPI_STATUSES_IGNORE);
}

/* Returns the first slot that has received a message, or -1. */
static int move_window(const Stream *stream) {
  if (options.itself) {
    exchange_with_itself(stream);
    return stream->window;
  }
  if (stream->pair.leads) {
    send_window(stream);
    return -1;
  }
  receive_window(stream);
  return 0;
}

/* Messages that may overtake can land in any slot, so they all look alike. */
static uint64_t mark(const Stream *stream, int index) {
  return stream->sent + (options.overtaking ? 0 : index);
}

static void stream_windows(void *state, long iterations) {
  Stream *stream = state;
  int stamped = stream->bytes > 0 ? stream->window : 0;
  for (long round = 0; round < iterations; round++) {
    stream->sent += stream->window;
    for (int i = 0; i < stamped && stream->pair.leads; i++)
      stamp(slot(stream, i), stream->bytes, mark(stream, i));
    const int first = move_window(stream);
    for (int i = 0; i < stamped && first >= 0; i++)
      check_stamp(slot(stream, first + i), stream->bytes, mark(stream, i));
  }
}

static void check_every_byte(const Stream *stream) {
  for (int i = 0; i < stream->window && stream->pair.leads; i++)
    fill_pattern(slot(stream, i), stream->bytes, mark(stream, i));
  const int first = move_window(stream);
  for (int i = 0; i < stream->window && first >= 0; i++)
    check_pattern(slot(stream, first + i), stream->bytes, mark(stream, i));
}

void rate_case(const Rank *self, long size) {
  Stream stream = {.stride = (size + 7) / 8 * 8,
                   .bytes = (int)size,
                   .window = (int)options.window};
  const int ends = options.itself ? 2 : 1;
  stream.slots = allocate(ends * stream.window * stream.stride);
  stream.requests = allocate(ends * stream.window * sizeof(MPI_Request));
  if (options.null) {
    /* Nothing arrives, so every rank can be a sender. */
    stream.pair =
        (Pair){.comm = self->comm, .peer = MPI_PROC_NULL, .leads = true};
    measure(self, size, stream_windows, &stream,
            (double)stream.window * self->size, 1);
  } else {
    stream.pair = pair_open(self);
    measure(self, size, stream_windows, &stream,
            stream.window * (ends * self->size / 2.0), 1);
    check_every_byte(&stream);
    pair_close(self, &stream.pair);
  }
  free((void *)stream.requests);
  free(stream.slots);
}
