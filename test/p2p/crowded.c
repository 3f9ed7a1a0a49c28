// More threads than cores.
// RUN: %weftcc -O2 %s -o %t
// RUN: %in_layouts "1x256 2x70" %t
// RUN: taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" %in_layouts "1x8 2x4" %t

#include "scenarios.h"

static void token_ring(Place me) {
  for (int lap = 0, token = 0; lap < 20; ++lap) {
    if (me.rank != 0)
      MPI_Recv(&token, 1, MPI_INT, me.previous, 0, WORLD, NO_STATUS);
    EXPECT(token == lap * me.size + me.rank);
    ++token;
    MPI_Ssend(&token, 1, MPI_INT, me.next, 0, WORLD);
    if (me.rank == 0)
      MPI_Recv(&token, 1, MPI_INT, me.previous, 0, WORLD, NO_STATUS);
  }
}

static void all_pairs(Place me) {
  for (int step = 0, value; step < me.size; ++step) {
    const int from = (me.rank + me.size - step) % me.size;
    MPI_Sendrecv(&me.rank, 1, MPI_INT, (me.rank + step) % me.size, 0, &value, 1,
                 MPI_INT, from, 0, WORLD, NO_STATUS);
    EXPECT(value == from);
  }
}

static void sums(Place me) {
  for (int round = 0, sum; round < 100; ++round) {
    MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    EXPECT(sum == round * me.size);
  }
}

SCENARIOS(token_ring, all_pairs, sums)
