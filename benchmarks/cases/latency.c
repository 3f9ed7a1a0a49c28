/* Half the time of a round trip, and the hardware's floor under it. */

#include "cases.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  Pair pair;
  void *buffer;
  int bytes;
  uint64_t round;
} PingPong;

static void send_to_peer(const PingPong *game) {
  MPI_Send(game->buffer, game->bytes, MPI_BYTE, game->pair.peer,
           game->pair.send_tag, game->pair.comm);
}

static void receive_from_peer(const PingPong *game) {
  MPI_Recv(game->buffer, game->bytes, MPI_BYTE, game->pair.peer,
           game->pair.receive_tag, game->pair.comm, MPI_STATUS_IGNORE);
}

static void ping_pong(void *state, long iterations) {
  PingPong *game = state;
  for (long i = 0; i < 2 * iterations; i++) {
    game->round++;
    if ((i % 2 == 0) == game->pair.leads) {
      stamp(game->buffer, game->bytes, game->round);
      send_to_peer(game);
    } else {
      receive_from_peer(game);
      check_stamp(game->buffer, game->bytes, game->round);
    }
  }
}

static void check_every_byte(const PingPong *game) {
  for (int turn = 0; turn < 2; turn++) {
    if ((turn == 0) == game->pair.leads) {
      fill_pattern(game->buffer, game->bytes, turn);
      send_to_peer(game);
    } else {
      receive_from_peer(game);
      check_pattern(game->buffer, game->bytes, turn);
    }
  }
}

void latency_case(const Rank *self, long size) {
  PingPong game = {.pair = pair_open(self), .bytes = (int)size};
  game.buffer = allocate(size);
  measure(self, size, ping_pong, &game, self->size, self->size / 2.0);
  check_every_byte(&game);
  pair_close(self, &game.pair);
  free(game.buffer);
}

static int compare_times(const void *left, const void *right) {
  const double a = *(const double *)left;
  const double b = *(const double *)right;
  return (a > b) - (a < b);
}

/* A whole round trip, to a rank that waits in MPI_Recv while its peer works. */
void wake_case(const Rank *self, long size) {
  enum { MostTrips = 21 };
  uint64_t word = 0;
  PingPong game = {pair_open(self), &word, sizeof word, 0};
  const int trips = options.iterations ? 1 : MostTrips;
  double times[MostTrips];
  ping_pong(&game, 100);
  const double line = distance_probe(self);
  synchronize(self);
  for (int trip = 0; trip < trips; trip++) {
    const double end_of_work = now_nanoseconds() + 1e6 * (double)size;
    while (game.pair.leads && now_nanoseconds() < end_of_work) {
    }
    const double start = now_nanoseconds();
    ping_pong(&game, 1);
    times[trip] = now_nanoseconds() - start;
  }
  qsort(times, trips, sizeof times[0], compare_times);
  if (self->rank == 0) {
    report(size, "time", times[trips / 2]);
    if (line > 0)
      report(size, "line", line);
  }
  pair_close(self, &game.pair);
}

static Line line;

static void bounce_line(void *state, long iterations) {
  PingPong *game = state;
  hand_line_over(&line, game->round, game->pair.leads, iterations);
  game->round += 2 * iterations;
}

static void *buffers[2];

/* The same ping-pong without MPI: the receiver copies from the sender. */
static void bounce_buffer(void *state, long iterations) {
  PingPong *game = state;
  for (long i = 0; i < 2 * iterations; i++) {
    game->round++;
    if ((i % 2 == 0) == game->pair.leads) {
      stamp(game->buffer, game->bytes, game->round);
      atomic_store_explicit(&line.round, game->round, memory_order_release);
    } else {
      while (atomic_load_explicit(&line.round, memory_order_acquire) !=
             game->round) {
      }
      memcpy(game->buffer, buffers[game->pair.peer], game->bytes);
      check_stamp(game->buffer, game->bytes, game->round);
    }
  }
}

void floor_case(const Rank *self, long size) {
  if (self->threads != 2)
    fail("the floor needs 2 threads, not %d", self->threads);
  PingPong game = {.pair = {.peer = 1 - self->thread, .leads = !self->thread},
                   .buffer = allocate(size),
                   .bytes = (int)size};
  buffers[self->thread] = game.buffer;
  atomic_store(&line.round, 0);
  measure(self, size, size <= 64 ? bounce_line : bounce_buffer, &game, 2, 1);
  check_value("the count", (double)atomic_load(&line.round),
              (double)game.round);
  synchronize(self);
  free(game.buffer);
}
