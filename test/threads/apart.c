// Once their flows have settled, threads with a communicator, a peer or a tag
// each take no lock that another wants, and pass no message on to another.
// Between nodes, each sends on a VCI of its own.
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread
// RUN: %weftcc --ranks-as-threads %s -o %t
// RUN: export WEFT_STATS=json:%t.json
// RUN: for way in communicator tag wildcard; do %weftexec -n 1 %t $way 0 || exit; done
// RUN: %weftexec -n 2 %t tag 0
// RUN: for way in communicator tag; do env MPIR_CVAR_NOLOCAL=1 %weftexec -n 2 %t $way 8 || exit; done
// RUN: %weftexec -n 9 %t peer 0

#include "expect.h"

#include <mpi.h>
#include <omp.h>
#include <ompx_mpi.h>
#include <stdbool.h>
#include <string.h>

enum { threads = 8, window = 16, windows = 8, most_tries = 200, vcis = 32 };

static int rank, size;
static const char *way;
static MPI_Comm comms[threads];

static bool is(const char *name) { return strcmp(way, name) == 0; }

static void exchange(int thread) {
  const int peer = !is("peer") ? size - 1 - rank : rank == 0 ? thread + 1 : 0;
  const MPI_Comm comm = is("tag") || is("peer") ? comms[0] : comms[thread];
  const int tag = is("tag") ? 1000 * thread : 7;
  for (int round = 0; round < windows; ++round) {
    int in[window], out[window];
    MPI_Request requests[2 * window];
    for (int index = 0; index < window; ++index) {
      MPI_Irecv(&in[index], 1, MPI_INT, is("wildcard") ? MPI_ANY_SOURCE : peer,
                is("wildcard") ? MPI_ANY_TAG : tag, comm, &requests[index]);
      out[index] = round * window + index;
    }
    for (int index = 0; index < window; ++index)
      MPI_Isend(&out[index], 1, MPI_INT, peer, tag, comm,
                &requests[window + index]);
    MPI_Waitall(2 * window, requests, MPI_STATUSES_IGNORE);
    EXPECT(memcmp(in, out, sizeof in) == 0);
  }
}

static long long packets_on(int vci) {
  char name[16];
  snprintf(name, sizeof name, "vci.%d", vci);
  return ompx_mpi_counter(name);
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  way = argv[1];
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int thread = 0; thread < threads; ++thread)
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[thread]);

  // Settling takes a number of rounds that depends on the schedule.
  long long before[vcis];
  int meetings = 1;
  for (int round = 0; round < most_tries && meetings != 0; ++round) {
    for (int vci = 0; vci < vcis; ++vci)
      before[vci] = packets_on(vci);
    const long long met = ompx_mpi_counter("receives_at_other_endpoints") +
                          ompx_mpi_counter("forwarded_messages");
#pragma omp parallel num_threads(is("peer") && rank != 0 ? 1 : threads)
    exchange(omp_get_thread_num());
    EXPECT(met >= 0);
    meetings = (int)(ompx_mpi_counter("receives_at_other_endpoints") +
                     ompx_mpi_counter("forwarded_messages") - met);
    // In the first round, a thread may find itself alone.
    meetings += round == 0;
    MPI_Allreduce(MPI_IN_PLACE, &meetings, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  EXPECT_EQUAL(meetings, 0);

  int used = 0;
  for (int vci = 1; vci < vcis; ++vci)
    used += packets_on(vci) - (before[vci] > 0 ? before[vci] : 0) ==
            window * windows;
  EXPECT_EQUAL(used, atoi(argv[2]));
  MPI_Finalize();
}
