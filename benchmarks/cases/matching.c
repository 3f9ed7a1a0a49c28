/* Many posted receives, each with its own tag, whose messages arrive in
   another order. The time per message includes posting the receive. */

#include "cases.h"

#include <stdlib.h>

typedef struct {
  Pair pair;
  int count;
  int *order;
  uint64_t *values;
  MPI_Request *requests;
  uint64_t base;
} Exchange;

static void send_out_of_order(const Exchange *exchange) {
  const Pair *pair = &exchange->pair;
  MPI_Recv(NULL, 0, MPI_BYTE, pair->peer, 0, pair->comm, MPI_STATUS_IGNORE);
  for (int i = 0; i < exchange->count; i++) {
    int tag = exchange->order[i];
    uint64_t value = exchange->base + tag;
    MPI_Send(&value, sizeof value, MPI_BYTE, pair->peer, tag, pair->comm);
  }
}

static void receive_in_order(const Exchange *exchange) {
  const Pair *pair = &exchange->pair;
  for (int tag = 0; tag < exchange->count; tag++)
    MPI_Irecv(&exchange->values[tag], sizeof(uint64_t), MPI_BYTE, pair->peer,
              tag, pair->comm, &exchange->requests[tag]);
  MPI_Send(NULL, 0, MPI_BYTE, pair->peer, 0, pair->comm);
  MPI_Waitall(exchange->count, exchange->requests, MPI_STATUSES_IGNORE);
  for (int tag = 0; tag < exchange->count; tag++)
    check_stamp(&exchange->values[tag], sizeof(uint64_t), exchange->base + tag);
}

static void drain(void *state, long iterations) {
  Exchange *exchange = state;
  for (long i = 0; i < iterations; i++) {
    exchange->base += exchange->count;
    if (exchange->pair.leads)
      send_out_of_order(exchange);
    else
      receive_in_order(exchange);
  }
}

/* A generator of our own gives every C library the same order. */
static void shuffle(int *order, int count) {
  uint64_t random = 1;
  for (int i = count - 1; i > 0; i--) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    int other = (int)((random >> 33) % (i + 1));
    int kept = order[i];
    order[i] = order[other];
    order[other] = kept;
  }
}

void matching_case(const Rank *self, long size) {
  if (size < 1)
    fail("matching needs at least one receive");
  Exchange exchange = {.pair = pair_open(self),
                       .count = (int)size,
                       .order = allocate(size * sizeof(int)),
                       .values = allocate(size * sizeof(uint64_t)),
                       .requests = allocate(size * sizeof(MPI_Request))};
  for (int i = 0; i < exchange.count; i++)
    exchange.order[i] = exchange.count - 1 - i;
  if (!options.reverse)
    shuffle(exchange.order, exchange.count);
  double pairs = self->size / 2.0;
  measure(self, size, drain, &exchange, exchange.count * pairs, pairs);
  pair_close(self, &exchange.pair);
  free((void *)exchange.requests);
  free(exchange.values);
  free(exchange.order);
}
