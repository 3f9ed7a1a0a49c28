// Direct connections are closed and opened as the busy pairs change. Messages
// keep their order. The simulated network allows only a few such connections.
// RUN: %weftcc -O1 %s -o %t
// RUN: export MPIR_CVAR_NOLOCAL=1 WEFT_NETWORK=simulated:2
// RUN: %in_layouts 2x6 %t
// RUN: env MPIR_CVAR_CH4_NETMOD=ofi %in_layouts 2x6 %t

#include "scenarios.h"

static void pairs_change(Place me) {
  const int threads = me.size / 2, thread = me.rank % threads;
  const int is_first = me.rank < threads;
  for (int phase = 0; phase < 5 * threads; ++phase) {
    const int shift = is_first ? phase : threads - phase % threads;
    const int peer = (thread + shift) % threads + (is_first ? threads : 0);
    for (int number = 0; number < 70; ++number) {
      int received = -1;
      MPI_Sendrecv(&number, 1, MPI_INT, peer, phase, &received, 1, MPI_INT,
                   peer, phase, WORLD, NO_STATUS);
      EXPECT_EQUAL(received, number);
    }
    MPI_Barrier(WORLD);
  }
}

SCENARIOS(pairs_change)
