/* What a program with more ranks than cores spends its time on. Takes the
   number of cores and of steps, and prints "result CASE NANOSECONDS" for one
   step of each case. The solver's work does not depend on the ranks' number. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD

enum { Batches = 5, HaloDoubles = 128, StepsBetweenMoves = 10 };

/* Of the chain in compute(), about 200 microseconds. */
static const long links_for_each_core = 150000;

typedef struct {
  int rank, size, next, previous;
  long links; /* this rank's share, if the load is even */
  double *sent, *received;
} Rank;

static void require(int condition, const char *what) {
  if (condition)
    return;
  fprintf(stderr, "wrong data in %s\n", what);
  MPI_Abort(WORLD, 1);
}

static void barrier(const Rank *self, long step) {
  (void)self, (void)step;
  MPI_Barrier(WORLD);
}

static void allreduce(const Rank *self, long step) {
  double value = (double)(self->rank + step);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  require(value == self->size * ((double)step + (self->size - 1) / 2.0),
          "the allreduce");
}

static void alltoall(const Rank *self, long step) {
  for (int peer = 0; peer < self->size; ++peer)
    self->sent[peer] = (double)(step + 2L * self->rank + peer);
  MPI_Alltoall(self->sent, 1, MPI_DOUBLE, self->received, 1, MPI_DOUBLE, WORLD);
  for (int peer = 0; peer < self->size; ++peer)
    require(self->received[peer] == (double)(step + 2L * peer + self->rank),
            "the all-to-all");
}

static void token(const Rank *self, long step) {
  long value = step;
  if (self->rank == 0)
    MPI_Send(&value, 1, MPI_LONG, self->next, 0, WORLD);
  MPI_Recv(&value, 1, MPI_LONG, self->previous, 0, WORLD, MPI_STATUS_IGNORE);
  require(value++ == step + self->previous, "the token");
  if (self->rank != 0)
    MPI_Send(&value, 1, MPI_LONG, self->next, 0, WORLD);
}

static void exchange_halos(const Rank *self, long step, int polls) {
  MPI_Request requests[4];
  const int peers[2] = {self->previous, self->next};
  for (int index = 0; index < HaloDoubles; ++index)
    self->sent[index] = (double)(step + self->rank);
  for (long side = 0; side < 2; ++side) {
    MPI_Irecv(self->received + side * HaloDoubles, HaloDoubles, MPI_DOUBLE,
              peers[side], (int)side, WORLD, &requests[side]);
    MPI_Isend(self->sent, HaloDoubles, MPI_DOUBLE, peers[side], 1 - (int)side,
              WORLD, &requests[2 + side]);
  }
  for (int done = 0; polls && !done;)
    MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  for (int index = 0; index < 2 * HaloDoubles; ++index) {
    const int sender = peers[index / HaloDoubles];
    require(self->received[index] == (double)(step + sender), "the halo");
  }
}

static void halo(const Rank *self, long step) { exchange_halos(self, step, 0); }

static void polled_halo(const Rank *self, long step) {
  exchange_halos(self, step, 1);
}

static void compute(long links) {
  double value = 1;
  for (long link = 0; link < links; ++link)
    value = value * 0.5 + 1;
  require(value > 1.9 && value <= 2, "the computation");
}

static void solve(const Rank *self, long step, long links) {
  halo(self, step);
  compute(links);
  allreduce(self, step);
}

static void even_solver(const Rank *self, long step) {
  solve(self, step, self->links);
}

/* One half of the ranks has seven times the work of the other, in turn. */
static void uneven_solver(const Rank *self, long step) {
  const int is_heavy =
      (self->rank < self->size / 2) == (step / StepsBetweenMoves % 2 == 0);
  solve(self, step, self->links * (is_heavy ? 7 : 1) / 4);
}

static int compare(const void *left, const void *right) {
  const double difference = *(const double *)left - *(const double *)right;
  return (difference > 0) - (difference < 0);
}

static void measure(const Rank *self, const char *name,
                    void (*run)(const Rank *, long), long steps) {
  double times[Batches];
  for (int batch = 0; batch < Batches; ++batch) {
    MPI_Barrier(WORLD);
    const double start = MPI_Wtime();
    for (long step = 0; step < steps; ++step)
      run(self, step);
    MPI_Barrier(WORLD);
    times[batch] = MPI_Wtime() - start;
  }
  qsort(times, Batches, sizeof *times, compare);
  if (self->rank == 0)
    printf("result %s %.0f\n", name, 1e9 * times[Batches / 2] / (double)steps);
}

static void run_cases(long cores, long steps) {
  Rank self;
  MPI_Comm_rank(WORLD, &self.rank);
  MPI_Comm_size(WORLD, &self.size);
  self.next = (self.rank + 1) % self.size;
  self.previous = (self.rank + self.size - 1) % self.size;
  self.links = links_for_each_core * cores / self.size;
  self.sent = calloc(self.size + HaloDoubles, sizeof(double));
  self.received = calloc(self.size + 2 * HaloDoubles, sizeof(double));
  measure(&self, "barrier", barrier, steps);
  measure(&self, "allreduce", allreduce, steps);
  measure(&self, "alltoall", alltoall, steps);
  measure(&self, "token", token, steps);
  measure(&self, "halo", halo, steps);
  measure(&self, "polled-halo", polled_halo, steps);
  measure(&self, "even-solver", even_solver, steps);
  measure(&self, "uneven-solver", uneven_solver, steps);
  free(self.received);
  free(self.sent);
  if (self.rank == 0)
    puts("checked");
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  require(argc == 3, "the arguments, which are CORES STEPS");
#pragma omp parallel mpi
  run_cases(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
  return MPI_Finalize();
}
