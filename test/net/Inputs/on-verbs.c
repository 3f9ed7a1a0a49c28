// What only a network with RDMA can show, as two processes. See ./dev rdma.
#include "scenarios.h"

#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>

static int partner_of(Place me) { return (me.rank + me.size / 2) % me.size; }

static double pinned_mebibytes(void) {
  char line[256];
  double total = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    if (strncmp(line, "VmPin:", 6) == 0)
      total = strtod(line + 6, NULL) / 1024;
  fclose(status);
  return total;
}

// The channels open one after the other.
static void further_channels_pin_little(Place me) {
  static double with_first;
  const int threads = me.size / 2, thread = me.rank % threads;
  int *values = make_ints(2000, 0);
  for (int turn = 0; turn < threads; ++turn) {
    for (int round = 0; thread == turn && round < 20; ++round)
      MPI_Sendrecv_replace(values, 2000, MPI_INT, partner_of(me), 0,
                           partner_of(me), 0, WORLD, NO_STATUS);
    if (thread == turn && turn == 0)
      with_first = pinned_mebibytes();
#pragma omp barrier
  }
  if (me.rank == 0) {
    const double each = (pinned_mebibytes() - with_first) / (threads - 1);
    printf("a further channel pins %.1f MiB\n", each);
    EXPECT(each > 0 && each <= 16);
  }
  free(values);
}

// Each round has new pages at the address of the last round's.
static void registrations_do_not_go_stale(Place me) {
  enum { size = 1 << 20 };
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS, sends = me.rank < me.size / 2;
  char *bytes = mmap(NULL, size, PROT_NONE, flags, -1, 0);
  for (char round = 1; round <= 4; ++round) {
    munmap(bytes, size);
    bytes = mmap(bytes, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    memset(bytes, sends ? round : 0, size);
    if (sends)
      MPI_Send(bytes, size, MPI_CHAR, partner_of(me), 0, WORLD);
    else
      MPI_Recv(bytes, size, MPI_CHAR, partner_of(me), 0, WORLD, NO_STATUS);
    EXPECT(bytes[0] == round && memcmp(bytes, bytes + 1, size - 1) == 0);
  }
  munmap(bytes, size);
}

// The same for a heap that shrinks and grows again, as the first thread's does.
static void heap_is_given_back(Place me) {
  enum { count = 300000 };
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  for (int round = 0; round < 4; ++round) {
    int *out = make_ints(count, round), *in = make_ints(count, -1);
    MPI_Sendrecv(out, count, MPI_INT, partner_of(me), 0, in, count, MPI_INT,
                 partner_of(me), 0, WORLD, NO_STATUS);
    EXPECT(are_ints(in, count, round));
    free(out), free(in);
  }
}

// The library has the message before its receive is known.
static void long_message_is_cut_or_cancelled(Place me) {
  enum { count = 100000 };
  const int partner = partner_of(me);
  int *out = make_ints(count, 7), *in = make_ints(count, 0), is_cancelled;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (int room = 0; room < count; room += count / 2) {
    EXPECT_ERROR(MPI_Sendrecv(out, count, MPI_INT, partner, 0, in, room,
                              MPI_INT, partner, 0, WORLD, NO_STATUS),
                 MPI_ERR_TRUNCATE);
    EXPECT(are_ints(in, room, 7) && in[room] == room);
  }
  MPI_Request request;
  MPI_Status status;
  MPI_Isend(out, count, MPI_INT, partner, 1, WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &is_cancelled);
  EXPECT(is_cancelled);
  free(out), free(in);
}

static void target_may_be_stopped(Place me) {
  enum { count = 50000 };
  int *memory, target_process = getpid();
  MPI_Win window;
  MPI_Win_allocate(count * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD,
                   &memory, &window);
  const int target = me.size - 1;
  MPI_Bcast(&target_process, 1, MPI_INT, target, WORLD);
  if (me.rank == 0) {
    int *out = make_ints(count, 7), *in = make_ints(count, 0);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
    MPI_Get(in, 1, MPI_INT, target, 0, 1, MPI_INT, window);
    MPI_Win_flush(target, window);
    kill(target_process, SIGSTOP);
    usleep(200000);
    MPI_Put(out, 1, MPI_INT, target, 0, 1, MPI_INT, window);
    MPI_Put(out + 1, count - 1, MPI_INT, target, 1, count - 1, MPI_INT, window);
    MPI_Win_flush(target, window);
    MPI_Get(in, count, MPI_INT, target, 0, count, MPI_INT, window);
    MPI_Win_flush(target, window);
    kill(target_process, SIGCONT);
    MPI_Win_unlock(target, window);
    EXPECT(are_ints(in, count, 7));
    free(out), free(in);
  }
  MPI_Barrier(WORLD);
  EXPECT(me.rank != target || are_ints(memory, count, 7));
  MPI_Win_free(&window);
}

// The requests come at random times, so that some land while a channel is being
// armed. Only the progress thread can answer them.
static void sleeping_target_answers(Place me) {
  enum { requests = 300 };
  volatile int *cell;
  int one = 1, before;
  MPI_Win window;
  MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, WORLD, (void *)&cell,
                   &window);
  *cell = 0;
  MPI_Barrier(WORLD);
  const int target = me.size - 1;
  if (me.rank == 0) {
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
    for (int request = 0; request < requests; ++request) {
      usleep(lrand48() % 5000);
      MPI_Fetch_and_op(&one, &before, MPI_INT, target, 0, MPI_SUM, window);
      MPI_Win_flush(target, window);
      EXPECT_EQUAL(before, request);
    }
    MPI_Win_unlock(target, window);
  }
  while (me.rank == target && *cell != requests)
    usleep(100000);
#pragma omp barrier
  MPI_Win_free(&window);
}

SCENARIOS(further_channels_pin_little, registrations_do_not_go_stale,
          heap_is_given_back, long_message_is_cut_or_cancelled,
          target_may_be_stopped, sleeping_target_answers)
