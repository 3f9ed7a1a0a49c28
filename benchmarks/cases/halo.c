/* A halo exchange by many threads, seen from the centre process. All receives
   are posted before any send, and each message has its own tag.

   The real form runs every process of the grid. In the low-cost form, process
   0 is the centre and only receives, and process 1 has a thread for each cell
   that sends to it. */

#include "cases.h"
#include "stencil.h"

#include <stdlib.h>

typedef struct {
  int peer, tag;
  uint64_t seed;
} Message;

typedef struct {
  Message messages[Directions];
  MPI_Request requests[Directions];
  int count;
  char *buffers;
} Traffic;

static Stencil stencil;

/* The low-cost form's sending cells, and the thread that plays each. */
static Cell *senders;
static int *sender_thread;

static int center(void) { return stencil.processes / 2; }

static int grid_index(Cell cell) {
  return stencil_process_of(&stencil, cell) * stencil.threads +
         stencil_thread_of(&stencil, cell);
}

static int list_senders(void) {
  int cells = stencil.processes * stencil.threads;
  senders = allocate(cells * sizeof(Cell));
  sender_thread = allocate(cells * sizeof(int));
  int count = 0;
  for (int index = 0; index < cells; index++) {
    Cell cell = stencil_cell_of(&stencil, index / stencil.threads,
                                index % stencil.threads);
    Cell other;
    for (int direction = 0; direction < Directions; direction++)
      if (stencil_crosses(&stencil, cell, direction, &other) &&
          stencil_process_of(&stencil, other) == center()) {
        sender_thread[index] = count;
        senders[count++] = cell;
        break;
      }
  }
  return count;
}

static int address_of(const Rank *self, Cell cell) {
  if (options.real)
    return mpi_rank_of(self, grid_index(cell));
  if (stencil_process_of(&stencil, cell) == center())
    return mpi_rank_of(self, stencil_thread_of(&stencil, cell));
  return mpi_rank_of(self, stencil.threads + sender_thread[grid_index(cell)]);
}

static Cell own_cell(const Rank *self) {
  if (options.real)
    return stencil_cell_of(&stencil, process.index, self->thread);
  return process.index == 0 ? stencil_cell_of(&stencil, center(), self->thread)
                            : senders[self->thread];
}

/* Sends go in the order in which their receivers posted. */
static Traffic plan_traffic(const Rank *self, bool sending) {
  Traffic traffic = {.count = 0};
  Cell cell = own_cell(self);
  Cell other;
  for (int way = 0; way < Directions; way++) {
    int direction = sending ? way : Directions - 1 - way;
    if (!stencil_crosses(&stencil, cell, direction, &other))
      continue;
    Cell receiver = sending ? other : cell;
    if (!options.real && stencil_process_of(&stencil, receiver) != center())
      continue;
    traffic.messages[traffic.count++] = (Message){
        .peer = address_of(self, other),
        .tag = stencil_thread_of(&stencil, receiver) * Directions + way,
        .seed = (uint64_t)grid_index(receiver) * Directions + way};
  }
  traffic.buffers = allocate(traffic.count * options.bytes);
  return traffic;
}

static char *buffer_of(const Traffic *traffic, int index) {
  return traffic->buffers + index * options.bytes;
}

/* Returns the centre's time from the barrier to its last message. */
static double exchange(const Rank *self, Traffic *in, Traffic *out, int trial,
                       double *counters) {
  int bytes = (int)options.bytes;
  bool observed = process.index == (options.real ? center() : 0);
  for (int i = 0; i < out->count; i++)
    fill_pattern(buffer_of(out, i), bytes, out->messages[i].seed + trial);
  for (int i = 0; i < in->count; i++)
    MPI_Irecv(buffer_of(in, i), bytes, MPI_BYTE, in->messages[i].peer,
              in->messages[i].tag, self->comm, &in->requests[i]);
  if (observed)
    counters_add(self, counters, -1);
  synchronize(self);

  double start = now_nanoseconds();
  for (int i = 0; i < out->count; i++)
    MPI_Isend(buffer_of(out, i), bytes, MPI_BYTE, out->messages[i].peer,
              out->messages[i].tag, self->comm, &out->requests[i]);
  MPI_Waitall(in->count, in->requests, MPI_STATUSES_IGNORE);
  double elapsed = observed ? now_nanoseconds() - start : 0;
  MPI_Waitall(out->count, out->requests, MPI_STATUSES_IGNORE);

  if (observed)
    counters_add(self, counters, +1);
  for (int i = 0; i < in->count; i++)
    check_pattern(buffer_of(in, i), bytes, in->messages[i].seed + trial);
  combine(self, &elapsed, 1, MPI_MAX);
  return elapsed;
}

static void run_trials(const Rank *self, long threads) {
  Traffic in = plan_traffic(self, false);
  Traffic out = plan_traffic(self, true);
  double unused[MaxCounters] = {0};
  exchange(self, &in, &out, 0, unused);
  for (int trial = 1; trial <= options.trials; trial++) {
    double counters[MaxCounters] = {0};
    double elapsed = exchange(self, &in, &out, trial, counters);
    if (self->rank == 0)
      report(threads, "time", elapsed);
    counters_report(self, threads, counters, 1);
  }
  double received =
      process.index == (options.real ? center() : 0) ? in.count : 0;
  combine(self, &received, 1, MPI_SUM);
  check_value("the count of messages", received,
              stencil_count_messages(&stencil));
  free(out.buffers);
  free(in.buffers);
}

void halo_count_case(long threads) {
  stencil =
      stencil_decompose((int)options.stencil, (int)threads, options.linear);
  if (process.index == 0)
    report(threads, "messages", stencil_count_messages(&stencil));
}

void halo_case(long threads) {
  halo_count_case(threads);
  int needed = options.real ? stencil.processes : 2;
  if (process.count != needed)
    fail("this halo exchange needs %d processes, not %d", needed,
         process.count);
  int sending = list_senders();
  bool is_sender = !options.real && process.index == 1;
  run_team(is_sender ? sending : stencil.threads, run_trials, threads);
  free(sender_thread);
  free(senders);
}
