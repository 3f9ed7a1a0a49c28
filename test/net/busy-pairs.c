// Over TCP too, pairs that have become busy get direct connections when those
// of earlier pairs have used up the budget, which is 40 at this limit.
// RUN: %weftcc -O1 %s -o %t
// RUN: export MPIR_CVAR_NOLOCAL=1 UCX_TLS=tcp,self FI_PROVIDER=tcp
// RUN: ulimit -n 320
// RUN: env WEFT_NETWORK=ucx %in_layouts 2x7 %t
// RUN: env WEFT_NETWORK=ofi %in_layouts 2x7 %t

#include "scenarios.h"

#include <fcntl.h>

static int open_files(void) {
  int count = 0;
  for (int descriptor = 0; descriptor < 320; ++descriptor)
    count += fcntl(descriptor, F_GETFD) >= 0;
  return count;
}

static void exchange(Place me, int shift, int times) {
  const int threads = me.size / 2, thread = me.rank % threads;
  const int peer = me.rank < threads ? threads + (thread + shift) % threads
                                     : (thread + threads - shift) % threads;
  for (int number = 0; number < times; ++number) {
    int received = -1;
    MPI_Sendrecv(&number, 1, MPI_INT, peer, 0, &received, 1, MPI_INT, peer, 0,
                 WORLD, NO_STATUS);
    EXPECT_EQUAL(received, number);
  }
  MPI_Barrier(WORLD);
}

static void last_pairs_get_sockets(Place me) {
  const int threads = me.size / 2;
  for (int shift = 0; shift < threads - 1; ++shift)
    exchange(me, shift, 1100);
  const int before = open_files();
  MPI_Barrier(WORLD);
  for (int round = 0, all_have = 0; !all_have; ++round) {
    EXPECT(round < 500);
    exchange(me, threads - 1, 8);
    usleep(20000);
    all_have = open_files() >= before + threads - 2;
    MPI_Allreduce(MPI_IN_PLACE, &all_have, 1, MPI_INT, MPI_LAND, WORLD);
  }
  // The closed connections come back.
  for (int shift = 0; shift < threads; ++shift)
    exchange(me, shift, 100);
}

SCENARIOS(last_pairs_get_sockets)
