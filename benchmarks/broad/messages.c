/* Point-to-point cases. An operation is one message. */

#include "broad.h"

static void write_out(Run *run) {
  write_block(run->out, run->count, mark(run, run->rank));
}

static void check_in(const Run *run) {
  check_block(run->in, run->count, mark(run, run->peer));
}

static inline void bounce(Run *run, Action *send, Action *receive) {
  for (int turn = 0; turn < 2; turn++) {
    if ((turn == 0) == run->leads) {
      write_out(run);
      send(run);
    } else {
      receive(run);
      check_in(run);
    }
  }
}

static void send(Run *run) {
  MPI_Send(run->out, run->count, MPI_DOUBLE, run->peer, 0, run->comm);
}

static void send_synchronously(Run *run) {
  MPI_Ssend(run->out, run->count, MPI_DOUBLE, run->peer, 0, run->comm);
}

static void receive(Run *run) {
  MPI_Recv(run->in, run->count, MPI_DOUBLE, run->peer, 0, run->comm,
           MPI_STATUS_IGNORE);
}

static void receive_any(Run *run) {
  MPI_Status status;
  MPI_Recv(run->in, run->count, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG,
           run->comm, &status);
  check_value("the source", status.MPI_SOURCE, run->peer);
}

static void receive_probed(Run *run) {
  MPI_Status status;
  int count = 0;
  MPI_Probe(run->peer, 0, run->comm, &status);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  check_value("the count", count, run->count);
  receive(run);
}

static void receive_matched(Run *run) {
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Mprobe(run->peer, 0, run->comm, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(run->in, run->count, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
}

static void receive_polling(Run *run) {
  MPI_Irecv(run->in, run->count, MPI_DOUBLE, run->peer, 0, run->comm,
            run->requests);
  for (int done = 0; !done;)
    MPI_Test(run->requests, &done, MPI_STATUS_IGNORE);
}

static void ping_pong(Run *run) { bounce(run, send, receive); }
static void synchronous(Run *run) { bounce(run, send_synchronously, receive); }
static void wildcard(Run *run) { bounce(run, send, receive_any); }
static void probed(Run *run) { bounce(run, send, receive_probed); }
static void matched(Run *run) { bounce(run, send, receive_matched); }
static void polled(Run *run) { bounce(run, send, receive_polling); }

static void exchange(Run *run) {
  MPI_Irecv(run->in, run->count, MPI_DOUBLE, run->peer, 0, run->comm,
            &run->requests[0]);
  write_out(run);
  MPI_Isend(run->out, run->count, MPI_DOUBLE, run->peer, 0, run->comm,
            &run->requests[1]);
  MPI_Waitall(2, run->requests, MPI_STATUSES_IGNORE);
  check_in(run);
}

static void send_receive(Run *run) {
  write_out(run);
  MPI_Sendrecv(run->out, run->count, MPI_DOUBLE, run->peer, 0, run->in,
               run->count, MPI_DOUBLE, run->peer, 0, run->comm,
               MPI_STATUS_IGNORE);
  check_in(run);
}

static void open_persistent(Run *run) {
  MPI_Recv_init(run->in, run->count, MPI_DOUBLE, run->peer, 0, run->comm,
                &run->requests[0]);
  MPI_Send_init(run->out, run->count, MPI_DOUBLE, run->peer, 0, run->comm,
                &run->requests[1]);
}

static void persistent(Run *run) {
  write_out(run);
  MPI_Startall(2, run->requests);
  MPI_Waitall(2, run->requests, MPI_STATUSES_IGNORE);
  check_in(run);
}

static void close_persistent(Run *run) {
  MPI_Request_free(&run->requests[0]);
  MPI_Request_free(&run->requests[1]);
}

/* A window of messages, acknowledged as a whole. */
static inline void stream(Run *run, bool reversed) {
  const double first = Window * mark(run, run->leads ? run->rank : run->peer);
  for (int i = 0; i < Window; i++) {
    if (run->leads) {
      write_block(block_of(run, run->out, i), run->count, first + i);
      MPI_Isend(block_of(run, run->out, i), run->count, MPI_DOUBLE, run->peer,
                reversed ? i : 0, run->comm, &run->requests[i]);
    } else {
      const int at = reversed ? Window - 1 - i : i;
      MPI_Irecv(block_of(run, run->in, at), run->count, MPI_DOUBLE, run->peer,
                reversed ? at : 0, run->comm, &run->requests[i]);
    }
  }
  MPI_Waitall(Window, run->requests, MPI_STATUSES_IGNORE);
  if (run->leads) {
    MPI_Recv(NULL, 0, MPI_BYTE, run->peer, 0, run->comm, MPI_STATUS_IGNORE);
    return;
  }
  for (int i = 0; i < Window; i++)
    check_block(block_of(run, run->in, i), run->count, first + i);
  MPI_Send(NULL, 0, MPI_BYTE, run->peer, 0, run->comm);
}

static void rate(Run *run) { stream(run, false); }
static void out_of_order(Run *run) { stream(run, true); }

const Case message_cases[] = {
    {"pingpong",
     ping_pong,
     {8, 64, 512, 2 * K, 8 * K, 16 * K, 32 * K, 64 * K, 128 * K, 256 * K, M,
      4 * M},
     .operations = 2,
     .blocks = 1},
    {"exchange", exchange, {8, K, 16 * K, 64 * K, 256 * K, 2 * M}, .blocks = 1},
    {"sendrecv",
     send_receive,
     {8, 8 * K, 24 * K, 128 * K, 768 * K},
     .blocks = 1},
    {"rate",
     rate,
     {8, 256, 4 * K, 16 * K, 64 * K},
     .operations = Window,
     .blocks = Window},
    {"out-of-order", out_of_order, {8}, .operations = Window, .blocks = Window},
    {"ssend", synchronous, {8, 8 * K, 128 * K}, .operations = 2},
    {"persistent",
     persistent,
     {8, 8 * K, 32 * K, 256 * K},
     .open = open_persistent,
     .close = close_persistent},
    {"wildcard", wildcard, {8, 8 * K}, .operations = 2},
    {"probe", probed, {8, 8 * K, 96 * K}, .operations = 2},
    {"mprobe", matched, {8}, .operations = 2},
    {"test", polled, {8}, .operations = 2},
    {0},
};
