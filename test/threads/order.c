// Threads of one rank use their own communicators, peers and tags, change them,
// and mix in wildcards, probes, cancels and each other's requests. Every
// message arrives whole, and in the order that the program has given it.
// unchanged.test runs it without the clause.
// RUN: %weftcc -DCLAUSE %s -o %t.clause
// RUN: %weftrun -n 1 -t 2 %t.clause 5 | grep -c passed | grep -x 2
// RUN: env MPIR_CVAR_NOLOCAL=1 WEFT_VCI_POLICY=round-robin WEFT_VCIS=3 %weftrun -n 2 -t 1 %t.clause 6 | grep -c passed | grep -x 2

#include "expect.h"

#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#ifdef CLAUSE
#include <omp.h>
#endif

enum { threads = 4, batch = 8, longest = 12000, rounds = 40 };

// What the threads of one rank share.
struct rank {
  int next, previous, seed;
  MPI_Comm comms[threads];
  pthread_barrier_t barrier;
  pthread_mutex_t sending, receiving;
  int sent, received;
  MPI_Request requests[threads][batch];
  int boxes[threads][batch];
};

struct thread {
  struct rank *rank;
  int number;
  unsigned common; // the same sequence in every thread of the job
  unsigned own;
};

static int below(unsigned *state, int limit) {
  *state = *state * 1664525 + 1013904223;
  return (int)((*state >> 8) % (unsigned)limit);
}

static void meet(const struct thread *self) {
  pthread_barrier_wait(&self->rank->barrier);
}

static int length_of(int serial) {
  static const int lengths[] = {1, 1, 6, 7, 1, 11, 1, 300, 1, 2048, 1};
  return serial % 37 == 36 ? longest : lengths[serial % 11];
}

static void start_send(struct thread *self, int *data, int serial, int tag,
                       MPI_Comm comm, MPI_Request *request) {
  for (int index = 0; index < length_of(serial); ++index)
    data[index] = serial + index;
  (below(&self->own, 8) ? MPI_Isend : MPI_Issend)(
      data, length_of(serial), MPI_INT, self->rank->next, tag, comm, request);
}

// Returns the message's serial number.
static int receive(struct thread *self, int source, int tag, MPI_Comm comm) {
  int data[longest], count, flag = 0;
  MPI_Status status;
  MPI_Request request;
  MPI_Message message;
  switch (below(&self->own, 6)) {
  case 0:
    MPI_Mprobe(source, tag, comm, &message, &status);
    MPI_Mrecv(data, longest, MPI_INT, &message, &status);
    break;
  case 1:
    while (!flag)
      MPI_Iprobe(source, tag, comm, &flag, &status);
    MPI_Recv(data, longest, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, comm,
             &status);
    break;
  case 2:
    MPI_Recv_init(data, longest, MPI_INT, source, tag, comm, &request);
    MPI_Start(&request);
    while (!flag)
      MPI_Test(&request, &flag, &status);
    MPI_Request_free(&request);
    break;
  case 3:
    MPI_Irecv(data, longest, MPI_INT, source, tag, comm, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    if (!flag)
      break;
    // fall through
  default:
    MPI_Recv(data, longest, MPI_INT, source, tag, comm, &status);
  }
  MPI_Get_count(&status, MPI_INT, &count);
  EXPECT_EQUAL(status.MPI_SOURCE, self->rank->previous);
  EXPECT_EQUAL(count, length_of(data[0]));
  EXPECT_EQUAL(data[count - 1], data[0] + count - 1);
  return data[0];
}

static void stream(struct thread *self, MPI_Comm comm, int tag, int source,
                   int wanted_tag) {
  int(*data)[longest] = malloc(batch * sizeof *data);
  MPI_Request requests[batch];
  for (int serial = 0; serial < 10 * batch; serial += batch) {
    for (int index = 0; index < batch; ++index)
      start_send(self, data[index], serial + index, tag, comm,
                 &requests[index]);
    for (int index = 0; index < batch; ++index)
      EXPECT_EQUAL(receive(self, source, wanted_tag, comm), serial + index);
    MPI_Waitall(batch, requests, MPI_STATUSES_IGNORE);
  }
  free(data);
}

static void with_own_communicator(struct thread *self) {
  const int which = (self->number + below(&self->common, 2)) % threads;
  stream(self, self->rank->comms[which], 5,
         below(&self->own, 2) ? self->rank->previous : MPI_ANY_SOURCE,
         below(&self->own, 2) ? 5 : MPI_ANY_TAG);
}

static void with_own_tag(struct thread *self) {
  const int tag = (self->number + below(&self->common, 2)) % threads;
  const bool from_any = below(&self->common, 8) == 0 && self->number == 1;
  stream(self, self->rank->comms[0], tag,
         from_any ? MPI_ANY_SOURCE : self->rank->previous, tag);
}

// A lock orders the sends, each with its thread's tag. The first of each tag
// are received by tag, and the rest by one thread with a wildcard.
static void with_ordered_sends(struct thread *self) {
  enum { each = 24, by_tag = 6 };
  struct rank *rank = self->rank;
  const int source = below(&self->common, 2) ? rank->previous : MPI_ANY_SOURCE;
  const int collector = below(&self->common, threads);
  int(*data)[longest] = malloc(each * sizeof *data);
  MPI_Request requests[each];
  for (int index = 0; index < each; ++index) {
    pthread_mutex_lock(&rank->sending);
    start_send(self, data[index], rank->sent++, self->number, rank->comms[0],
               &requests[index]);
    pthread_mutex_unlock(&rank->sending);
    if (below(&self->own, 4) == 0)
      sched_yield();
  }
  for (int index = 0, last = -1; index < by_tag; ++index) {
    const int serial =
        receive(self, rank->previous, self->number, rank->comms[0]);
    EXPECT(serial > last);
    last = serial;
  }
  meet(self);
  for (int index = 0, last = -1;
       self->number == collector && index < threads * (each - by_tag);
       ++index) {
    const int serial = receive(self, source, MPI_ANY_TAG, rank->comms[0]);
    EXPECT(serial > last);
    last = serial;
  }
  MPI_Waitall(each, requests, MPI_STATUSES_IGNORE);
  free(data);
}

// Locks order both the sends and the receives of one tag, and each thread
// completes the receives of another.
static void with_one_tag(struct thread *self) {
  struct rank *rank = self->rank;
  const int other = (self->number + 1) % threads;
  int expected[batch];
  for (int index = 0; index < batch; ++index) {
    pthread_mutex_lock(&rank->receiving);
    expected[index] = rank->received++;
    MPI_Irecv(&rank->boxes[self->number][index], 1, MPI_INT, rank->previous, 1,
              rank->comms[0], &rank->requests[self->number][index]);
    pthread_mutex_unlock(&rank->receiving);
    pthread_mutex_lock(&rank->sending);
    MPI_Send(&rank->sent, 1, MPI_INT, rank->next, 1, rank->comms[0]);
    ++rank->sent;
    pthread_mutex_unlock(&rank->sending);
  }
  meet(self);
  for (int index = 0, which; index < batch; ++index)
    MPI_Waitany(batch, rank->requests[other], &which, MPI_STATUS_IGNORE);
  meet(self);
  for (int index = 0; index < batch; ++index)
    EXPECT_EQUAL(rank->boxes[self->number][index], expected[index]);
}

// Nobody receives it, and no later message waits for it.
static void with_cancelled_send(struct thread *self) {
  MPI_Request request;
  MPI_Status status;
  int is_cancelled;
  MPI_Issend(&self->number, 1, MPI_INT, self->rank->next, self->number,
             self->rank->comms[0], &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &is_cancelled);
  EXPECT(is_cancelled);
}

static void *run_thread(void *argument) {
  static void (*const steps[])(struct thread *) = {
      with_own_communicator, with_own_tag,       with_own_tag,
      with_own_tag,          with_ordered_sends, with_ordered_sends,
      with_one_tag,          with_cancelled_send};
  struct thread *self = argument;
  struct rank *rank = self->rank;
  self->common = rank->seed;
  self->own = rank->seed * 1000 + rank->next * threads + self->number;
  for (int round = 0; round < rounds; ++round) {
    // New communicators start from the beginning.
    for (int index = 0; self->number == 0 && round % 8 == 0 && index < threads;
         ++index) {
      if (round != 0)
        MPI_Comm_free(&rank->comms[index]);
      MPI_Comm_dup(MPI_COMM_WORLD, &rank->comms[index]);
    }
    meet(self);
    steps[below(&self->common, sizeof steps / sizeof *steps)](self);
    meet(self);
    if (self->number == 0) {
      rank->sent = rank->received = 0;
      MPI_Barrier(MPI_COMM_WORLD);
    }
  }
  return NULL;
}

static void run_rank(int seed) {
  struct rank rank = {.seed = seed};
  struct thread all[threads];
  int number, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &number);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  rank.next = (number + 1) % size;
  rank.previous = (number + size - 1) % size;
  pthread_barrier_init(&rank.barrier, NULL, threads);
  pthread_mutex_init(&rank.sending, NULL);
  pthread_mutex_init(&rank.receiving, NULL);
  for (int index = 0; index < threads; ++index)
    all[index] = (struct thread){.rank = &rank, .number = index};
#ifdef CLAUSE
#pragma omp parallel num_threads(threads)
  run_thread(&all[omp_get_thread_num()]);
#else
  pthread_t others[threads];
  for (int index = 1; index < threads; ++index)
    pthread_create(&others[index], NULL, run_thread, &all[index]);
  run_thread(&all[0]);
  for (int index = 1; index < threads; ++index)
    pthread_join(others[index], NULL);
#endif
  for (int index = 0; index < threads; ++index)
    MPI_Comm_free(&rank.comms[index]);
  fputs("passed\n", stdout);
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
#ifdef CLAUSE
  omp_set_max_active_levels(2);
#pragma omp parallel mpi
#endif
  run_rank(atoi(argv[1]));
  MPI_Finalize();
}
