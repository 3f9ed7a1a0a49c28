/* RMA-MT: each leader makes a window's worth of puts to its peer, and then
   flushes. The time is per put, over all pairs. */

#include "cases.h"

#include <stdlib.h>

typedef struct {
  Pair pair;
  MPI_Win window;
  char *source, *exposed;
  size_t stride;
  int bytes, puts;
  uint64_t batch;
} Origin;

static void put_and_flush(const Origin *origin) {
  for (int i = 0; i < origin->puts; i++)
    MPI_Put(origin->source, origin->bytes, MPI_BYTE, origin->pair.peer,
            (MPI_Aint)(i * origin->stride), origin->bytes, MPI_BYTE,
            origin->window);
  MPI_Win_flush(origin->pair.peer, origin->window);
}

/* The target waits inside MPI, for the libraries that need it to progress. */
static void put_batch(void *state, long iterations) {
  Origin *origin = state;
  const Pair *pair = &origin->pair;
  if (pair->leads) {
    for (long i = 1; i <= iterations; i++) {
      stamp(origin->source, origin->bytes, origin->batch + i);
      put_and_flush(origin);
    }
    MPI_Send(NULL, 0, MPI_BYTE, pair->peer, pair->send_tag, pair->comm);
  } else {
    MPI_Recv(NULL, 0, MPI_BYTE, pair->peer, pair->receive_tag, pair->comm,
             MPI_STATUS_IGNORE);
    MPI_Win_sync(origin->window);
    check_stamp(origin->exposed + (origin->puts - 1) * origin->stride,
                origin->bytes, origin->batch + iterations);
  }
  origin->batch += iterations;
}

static void check_every_byte(const Rank *self, const Origin *origin) {
  if (origin->pair.leads) {
    fill_pattern(origin->source, origin->bytes, 1);
    put_and_flush(origin);
  }
  MPI_Barrier(origin->pair.comm);
  MPI_Win_sync(origin->window);
  for (int i = 0; i < origin->puts && !origin->pair.leads; i++)
    check_pattern(origin->exposed + i * origin->stride, origin->bytes, 1);
  synchronize(self);
}

void put_case(const Rank *self, long size) {
  if (threads_share_rank() &&
      (process.count != 2 || self->size != 2 * self->threads || options.common))
    fail("threads that share a rank need two equal teams for put, and a "
         "communicator for each pair");
  Origin origin = {.pair = pair_open(self),
                   .source = allocate(size),
                   .stride = (size + 7) / 8 * 8,
                   .bytes = (int)size,
                   .puts = (int)options.window};
  const MPI_Aint extent = (MPI_Aint)(origin.puts * origin.stride);
  if (options.created) {
    origin.exposed = allocate(extent);
    MPI_Win_create(origin.exposed, extent, 1, MPI_INFO_NULL, origin.pair.comm,
                   &origin.window);
  } else {
    MPI_Win_allocate(extent, 1, MPI_INFO_NULL, origin.pair.comm,
                     (void *)&origin.exposed, &origin.window);
  }
  MPI_Win_lock_all(0, origin.window);
  measure(self, size, put_batch, &origin, origin.puts * (self->size / 2.0), 1);
  check_every_byte(self, &origin);
  MPI_Win_unlock_all(origin.window);
  MPI_Win_free(&origin.window);
  pair_close(self, &origin.pair);
  if (options.created)
    free(origin.exposed);
  free(origin.source);
}
