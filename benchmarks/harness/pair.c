/* Pairs of participants. Pairs of threads that share ranks tell their messages
   apart by communicator alone, or with the option `common` by tag alone. */

#include "harness.h"

#include <stdlib.h>

static MPI_Comm *pair_comms;

static MPI_Comm duplicate(MPI_Comm comm) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  if (options.overtaking)
    MPI_Info_set(info, "mpi_assert_allow_overtaking", "true");
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup_with_info(comm, info, &copy);
  MPI_Info_free(&info);
  return copy;
}

static int pair_count(const Rank *self) {
  return options.itself ? self->size : self->size / 2;
}

static int comm_count(const Rank *self) {
  return options.common ? 1 : pair_count(self);
}

/* Both ends of a pair may be in one rank, so each direction has its own. */
static int tag_for(const Rank *self, int receiver) {
  return options.common ? receiver : receiver / pair_count(self);
}

Pair pair_open(const Rank *self) {
  if (self->size % 2 != 0 && !options.itself)
    fail("pairs need an even number of ranks, not %d", self->size);
  int peer = (self->rank + pair_count(self)) % self->size;
  Pair pair = {.comm = self->comm,
               .peer = mpi_rank_of(self, peer),
               .leads = self->rank < pair_count(self)};
  if (threads_share_rank()) {
#pragma omp masked
    {
      pair_comms = allocate(comm_count(self) * sizeof(MPI_Comm));
      for (int i = 0; i < comm_count(self); i++)
        pair_comms[i] = duplicate(self->comm);
    }
#pragma omp barrier
    pair.comm = pair_comms[self->rank % comm_count(self)];
    pair.send_tag = tag_for(self, peer);
    pair.receive_tag = tag_for(self, self->rank);
  } else if (options.overtaking) {
    pair.comm = duplicate(self->comm);
    pair.receive_tag = MPI_ANY_TAG;
  }
  return pair;
}

void pair_close(const Rank *self, Pair *pair) {
  synchronize(self);
  if (threads_share_rank()) {
#pragma omp masked
    {
      for (int i = 0; i < comm_count(self); i++)
        MPI_Comm_free(&pair_comms[i]);
      free((void *)pair_comms);
    }
  } else if (options.overtaking) {
    MPI_Comm_free(&pair->comm);
  }
}
