// What the network costs follows the peers and messages in use.
// RUN: %weftcc -O1 %s -o %t
// RUN: %weftcc -O1 %S/Inputs/traffic.c -o %t.traffic
// RUN: export MPIR_CVAR_NOLOCAL=1 UCX_TLS=tcp,self WEFT_STATS=json:/dev/null
// RUN: %in_layouts 2x2 %t
// RUN: %in_layouts 2x64 %t many

// A connection for each pair of channels would take 192 descriptors.
// RUN: (ulimit -n 200 && env LARGEST_COUNT=2049 %in_layouts 4x8 %t.traffic)
// RUN: (ulimit -S -n 64 && env LARGEST_COUNT=2 %in_layouts 2x8 %t.traffic)
// RUN: (ulimit -n 100 && not %weftrun -n 2 -t 32 %t.traffic 2>&1) | FileCheck %s
// CHECK: weft: {{.*}}open files{{.*}}raise `ulimit -Hn` or lower WEFT_VCIS

#define _GNU_SOURCE
#include "scenarios.h"

#include <dirent.h>
#include <sys/resource.h>

static int partner_of(Place me) { return (me.rank + me.size / 2) % me.size; }

static int open_descriptors(void) {
  int count = 0;
  DIR *list = opendir("/proc/self/fd");
  EXPECT(list != NULL);
  while (readdir(list) != NULL)
    ++count;
  closedir(list);
  return count;
}

static void each_thread_has_a_channel(Place me) {
  int other;
  MPI_Sendrecv(&me.rank, 1, MPI_INT, partner_of(me), 0, &other, 1, MPI_INT,
               partner_of(me), 0, WORLD, NO_STATUS);
  EXPECT_EQUAL(other, partner_of(me));
  char name[16];
  sprintf(name, "vci.%d", omp_get_thread_num());
  EXPECT(ompx_mpi_counter(name) > 0);
  // Far fewer than one for each pair of threads.
  EXPECT(open_descriptors() < 100 + 10 * omp_get_num_threads());
}

// A thread that looked at the channels by the clock would wake 300 times.
static void idle_process_sleeps(Place me) {
  (void)me;
  struct rusage before, after;
  usleep(50000);
  getrusage(RUSAGE_SELF, &before);
  usleep(300000);
  getrusage(RUSAGE_SELF, &after);
  EXPECT(after.ru_nvcsw - before.ru_nvcsw < 100);
}

static void burst_stays_eager(Place me) {
  enum { count = 10000, bytes = 1024 };
  char *data = calloc(count, bytes);
  MPI_Request *requests = malloc(count * sizeof *requests);
  const long long before = ompx_mpi_counter("vci_direct_messages");
  for (long i = 0; me.rank == 0 && i < count; ++i)
    MPI_Irecv(data + i * bytes, bytes, MPI_CHAR, 2, 0, WORLD, &requests[i]);
  MPI_Barrier(WORLD);
  for (long i = 0; me.rank == 2 && i < count; ++i)
    MPI_Isend(data + i * bytes, bytes, MPI_CHAR, 0, 0, WORLD, &requests[i]);
  if (me.rank % 2 == 0)
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  EXPECT_EQUAL(ompx_mpi_counter("vci_direct_messages"), before);
  free(data);
  free(requests);
}

// It is far beyond any credit, and no receive is posted until all are sent.
static void short_sends_do_not_wait_for_their_receive(Place me) {
  enum { count = 1500, ints = 2048 };
  int *values = make_ints(ints, 1);
  for (int i = 0; me.rank == 2 && i < count; ++i)
    MPI_Send(values, ints, MPI_INT, 0, 0, WORLD);
  MPI_Barrier(WORLD);
  for (int i = 0; me.rank == 0 && i < count; ++i)
    MPI_Recv(values, ints, MPI_INT, 2, 0, WORLD, NO_STATUS);
  EXPECT(are_ints(values, ints, 1));
  free(values);
}

static void long_message_moves_without_sleeps(Place me) {
  enum { count = 16 << 20 };
  if (me.rank % 2)
    return;
  int *values = make_ints(count, me.rank);
  struct rusage before, after;
  MPI_Sendrecv(NULL, 0, MPI_INT, partner_of(me), 1, NULL, 0, MPI_INT,
               partner_of(me), 1, WORLD, NO_STATUS);
  getrusage(RUSAGE_THREAD, &before);
  if (me.rank == 0)
    MPI_Send(values, count, MPI_INT, 2, 0, WORLD);
  else
    MPI_Recv(values, count, MPI_INT, 0, 0, WORLD, NO_STATUS);
  getrusage(RUSAGE_THREAD, &after);
  EXPECT(are_ints(values, count, 0));
  EXPECT(after.ru_nvcsw - before.ru_nvcsw < 50);
  free(values);
}

static void many_sends_are_pending(Place me) {
  enum { count = 100000 };
  if (me.rank % 2)
    return;
  int *values = make_ints(count, me.rank);
  MPI_Request *requests = malloc(count * sizeof *requests);
  for (int i = 0; i < count; ++i)
    if (me.rank == 0)
      MPI_Issend(&values[i], 1, MPI_INT, 2, 0, WORLD, &requests[i]);
    else
      MPI_Irecv(&values[i], 1, MPI_INT, 0, 0, WORLD, &requests[i]);
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  EXPECT(are_ints(values, count, 0));
  free(values);
  free(requests);
}

int main(int argc, char **argv) {
  (void)argv;
  Scenario *const scenarios[] = {each_thread_has_a_channel,
                                 idle_process_sleeps,
                                 burst_stays_eager,
                                 short_sends_do_not_wait_for_their_receive,
                                 long_message_moves_without_sleeps,
                                 many_sends_are_pending};
  return run_scenarios(scenarios,
                       argc > 1 ? 1 : sizeof scenarios / sizeof *scenarios);
}
