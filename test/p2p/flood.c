// Small sends never wait for a receiver that is itself blocked, however many it
// has to store, while one that merely lags keeps its memory bounded.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x2 2x1" %t
// RUN: env MPIR_CVAR_CH4_CMA_ENABLE=0 %in_layouts 2x1 %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 2x1 %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 2x1 %t 10000
// RUN: env MPIR_CVAR_NOLOCAL=1 WEFT_VCI_POLICY=round-robin %in_layouts 2x1 %t 10000
// A sanitizer's address space does not fit the limit.
// RUN: %if !sanitize-address && !sanitize-thread %{ \
// RUN:   not %weftrun -n 2 -t 1 %t endless 2>&1 | FileCheck %s %}
// CHECK: weft: out of memory: a rank holds {{[0-9]+}} MiB of messages

#include "scenarios.h"

#include <malloc.h>
#include <sys/resource.h>

enum { mebibyte = 1 << 20, usual_limit = 16 * mebibyte, last_word = 1 };

static int length = 1000; // of a message, in ints
static MPI_Comm processes, parent;

static int messages_in(long bytes) { return bytes / (length * sizeof(int)); }

static void send_flood(int to, long bytes) {
  int *row = make_ints(length, 0);
  for (row[0] = 0; row[0] < messages_in(bytes); ++row[0])
    MPI_Send(row, length, MPI_INT, to, 0, parent);
  free(row);
}

static void receive_flood(int from, long bytes) {
  int *row = make_ints(length, 1);
  for (int number = 0; number < messages_in(bytes); ++number) {
    MPI_Status status;
    MPI_Probe(from, 0, parent, &status);
    EXPECT(count_in(&status, MPI_INT) == length);
    MPI_Recv(row, length, MPI_INT, from, 0, parent, NO_STATUS);
    EXPECT(row[0] == number && row[length - 1] == length - 1);
    row[length - 1] = 0;
  }
  free(row);
}

static void receiver_lags(Place me) {
  if (me.rank == 0)
    return send_flood(1, 6L * usual_limit);
  int *row = make_ints(length, 1);
  const size_t before = mallinfo2().uordblks;
  for (int number = 0; number < messages_in(6L * usual_limit); ++number) {
    if (number < 4)
      usleep(150000);
    MPI_Recv(row, length, MPI_INT, 0, 0, parent, NO_STATUS);
    EXPECT(number % 64 != 0 ||
           mallinfo2().uordblks < before + 4L * usual_limit);
  }
  free(row);
}

static void both_send_first(Place me) {
  send_flood(me.next, 3L * usual_limit);
  receive_flood(me.previous, 3L * usual_limit);
}

// Each way of waiting gets a new rank, whose limit has not risen yet.
static void flood_while(Place me, void (*block)(Place)) {
  if (me.rank == 0)
    send_flood(1, 3L * usual_limit);
  block(me);
  if (me.rank == 1)
    receive_flood(0, 3L * usual_limit);
}

static void poll_for_last_word(Place me) {
  if (me.rank == 0)
    return (void)MPI_Send(NULL, 0, MPI_INT, 1, last_word, parent);
  for (int found = 0; !found;)
    MPI_Iprobe(0, last_word, parent, &found, NO_STATUS);
  MPI_Recv(NULL, 0, MPI_INT, 0, last_word, parent, NO_STATUS);
}

static void wait_outside_weft(Place me) {
#pragma omp barrier
  if (omp_get_thread_num() == 0)
    MPI_Barrier(processes);
}

static void receiver_polls(Place me) { flood_while(me, poll_for_last_word); }
static void receiver_is_outside(Place me) {
  flood_while(me, wait_outside_weft);
}

static void sender_waits_for_all(Place me) {
  const int messages = messages_in(3L * usual_limit);
  int *rows = make_ints((long)messages * length, 0);
  MPI_Request *requests = malloc(messages * sizeof *requests);
  for (int number = 0; number < messages; ++number) {
    int *row = rows + (long)number * length;
    row[0] = number;
    row[length - 1] = length - 1;
    MPI_Isend(row, length, MPI_INT, me.next, 0, parent, &requests[number]);
  }
  MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
  memset(rows, 0, (long)messages * length * sizeof *rows);
  receive_flood(me.previous, 3L * usual_limit);
  free(requests);
  free(rows);
}

static void send_for_later(Place me) {
  if (me.rank == 0)
    send_flood(1, 3L * usual_limit);
}

static void receive_later(Place me) {
  if (me.rank == 1)
    receive_flood(0, 3L * usual_limit);
}

static void send_without_end(Place me) {
  long pages = 0;
  FILE *sizes = fopen("/proc/self/statm", "r");
  EXPECT(fscanf(sizes, "%ld", &pages) == 1);
  fclose(sizes);
  const rlim_t limit = pages * getpagesize() + 200L * mebibyte;
  setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit});
  send_flood(me.next, 4000L * mebibyte);
}

static void on_new_ranks(Scenario *first, Scenario *second) {
  MPI_Comm_dup(processes, &parent);
  for (Scenario **each = (Scenario *[]){first, second, NULL}; *each; ++each)
#pragma omp parallel mpi(parent)
    (*each)(place_in(parent));
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_dup(MPI_COMM_WORLD, &processes);
  if (argc > 1 && strcmp(argv[1], "endless") == 0)
    on_new_ranks(send_without_end, NULL);
  if (argc > 1)
    length = atoi(argv[1]);
  on_new_ranks(receiver_lags, both_send_first);
  on_new_ranks(receiver_polls, NULL);
  on_new_ranks(receiver_is_outside, NULL);
  on_new_ranks(sender_waits_for_all, NULL);
  on_new_ranks(send_for_later, receive_later);
#pragma omp parallel mpi
  report_rank_done();
  return finish_job();
}
