/* What a rank costs once it has talked to every other: memory, and the price
   of a poll that finds nothing. */

#include "cases.h"

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Small teams go round again, so that a rank's traffic is the same in all. */
enum { MostBytes = 2048, FewestMessages = 512 };

/* The buffers are on the stack, which memory_case has touched beforehand. */
static void talk_to_everyone(const Rank *self, long bytes) {
  char outgoing[MostBytes];
  char incoming[MostBytes];
  fill_pattern(outgoing, bytes, self->rank);
  const int others = self->size - 1;
  for (int sent = 0; others > 0 && (sent < others || sent < FewestMessages);
       sent++) {
    int step = 1 + sent % others;
    int source = (self->rank + self->size - step) % self->size;
    MPI_Request requests[2];
    MPI_Irecv(incoming, (int)bytes, MPI_BYTE, source, 0, self->comm,
              &requests[0]);
    MPI_Isend(outgoing, (int)bytes, MPI_BYTE, (self->rank + step) % self->size,
              0, self->comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    check_pattern(incoming, bytes, source);
  }
  int one = 1;
  int ranks = 0;
  MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, self->comm);
  check_value("the count of ranks", ranks, self->size);
  MPI_Barrier(self->comm);
}

static double read_kib(const char *path, const char *field) {
  FILE *file = fopen(path, "r");
  if (!file)
    fail("cannot read %s", path);
  double kib = -1;
  char line[256];
  while (kib < 0 && fgets(line, sizeof line, file))
    if (strncmp(line, field, strlen(field)) == 0)
      kib = strtod(line + strlen(field), NULL);
  fclose(file);
  if (kib < 0)
    fail("%s has no %s", path, field);
  return kib;
}

/* Data only, and with shared pages divided among their users. */
static double resident_kib(void) {
  return read_kib("/proc/self/smaps_rollup", "Pss_Anon:") +
         read_kib("/proc/self/smaps_rollup", "Pss_Shmem:");
}

static double resident_before;

static void weigh_ranks(const Rank *self, long bytes) {
  talk_to_everyone(self, bytes);
  synchronize(self);
  double kib[2] = {0, 0};
  if (self->thread == 0) {
    kib[0] = resident_kib();
    kib[1] = resident_before;
  }
  combine(self, kib, 2, MPI_SUM);
  if (self->rank == 0) {
    report(bytes, "total_kib", kib[0] / self->size);
    report(bytes, "added_kib", (kib[0] - kib[1]) / self->size);
  }
}

void memory_case(long size) {
  if (size > MostBytes)
    fail("memory sends at most %d bytes, not %ld", MostBytes, size);
  /* The threads themselves are OpenMP's cost, not the ranks'. */
#pragma omp parallel num_threads(process.threads)
  {
    char stack[2 * MostBytes];
    fill_pattern(stack, sizeof stack, 0);
  }
  resident_before = resident_kib();
  run_team(process.threads, weigh_ranks, size);
}

static void polls(void *state, long iterations) {
  MPI_Request *request = state;
  for (long i = 0; i < iterations; i++) {
    int done = 0;
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    check_value("the flag of a receive with no message", done, 0);
  }
}

/* Rank 0 polls while the rest of its team sleeps, so the time means something
   even with more threads than cores. */
void idle_case(const Rank *self, long size) {
  static sem_t finished;
  if (self->thread == 0)
    sem_init(&finished, 0, 0);
  talk_to_everyone(self, 8);
  synchronize(self);
  if (self->rank == 0) {
    Rank alone = *self;
    alone.alone = true;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 1, self->comm, &request);
    measure(&alone, size, polls, (void *)&request, 1, 1);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 1, self->comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 1; i < self->threads; i++)
      sem_post(&finished);
  } else if (process.index == 0) {
    while (sem_wait(&finished) != 0) {
    }
  }
  synchronize(self);
  if (self->thread == 0)
    sem_destroy(&finished);
}
