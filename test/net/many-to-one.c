// Several VCIs of one process send to one VCI of another at once, at sizes
// around the limits of the protocols.
// RUN: %weftcc -O1 %s -o %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 2x4 %t
// RUN: env MPIR_CVAR_CH4_CMA_ENABLE=0 %in_layouts 2x4 %t

#include "scenarios.h"

static void all_to_rank_zero(Place me) {
  enum { rounds = 100 };
  const int counts[] = {2020, 2048, 2049, 4090, 16384, 16385, 60000};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; ++i) {
    const int count = counts[i], total = me.rank == 0 ? rounds * 4 : rounds;
    int *values = make_ints(me.rank == 0 ? count * total : count, me.rank);
    MPI_Request requests[rounds * 4];
    if (me.rank == 0 || me.rank >= 4) {
      for (int k = 0; k < total; ++k)
        if (me.rank == 0)
          MPI_Irecv(values + k * count, count, MPI_INT, 4 + k % 4, 0, WORLD,
                    &requests[k]);
        else
          MPI_Isend(values, count, MPI_INT, 0, 0, WORLD, &requests[k]);
      MPI_Waitall(total, requests, MPI_STATUSES_IGNORE);
    }
    for (int k = 0; me.rank == 0 && k < total; ++k)
      EXPECT(are_ints(values + k * count, count, 4 + k % 4));
    free(values);
    MPI_Barrier(WORLD);
  }
}

SCENARIOS(all_to_rank_zero)
