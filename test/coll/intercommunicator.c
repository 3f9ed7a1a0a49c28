// Collectives between two groups of different sizes, whose ranks share
// processes.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x2 1x8 3x3" %t
// RUN: env WEFT_CHECK=1 %in_layouts "2x3" %t

#include "Inputs/forms.h"

enum { MostRanks = 8 };

typedef struct {
  MPI_Comm comm;
  int side, rank, size, peers, count;
  int *out, *in;
} Case;

static int value(int side, int rank, int index) {
  return 1000 * index + 100 * side + rank;
}

static int remote_sum(const Case *c, int index) {
  return c->peers * value(!c->side, 0, index) + c->peers * (c->peers - 1) / 2;
}

// A block that came from item `first` on of a remote rank.
static void take(const Case *c, int at, int from, int first) {
  for (int i = 0; i < c->count; i++) {
    VERIFY(c->in[at + i], value(!c->side, from, first + i));
    c->in[at + i] = -1;
  }
}

static void take_from_all(const Case *c, int first) {
  for (int peer = 0; peer < c->peers; peer++)
    take(c, peer * c->count, peer, first);
}

// The root is the last rank of its side.
static void rooted(const Case *c, int root_side) {
  int root = c->side != root_side     ? c->peers - 1
             : c->rank == c->size - 1 ? MPI_ROOT
                                      : MPI_PROC_NULL;
  CALL(Bcast, Ibcast, root == MPI_ROOT ? c->out : c->in, c->count, MPI_INT,
       root, c->comm);
  if (root >= 0)
    take(c, 0, root, 0);
  CALL(Scatter, Iscatter, c->out, c->count, MPI_INT, c->in, c->count, MPI_INT,
       root, c->comm);
  if (root >= 0)
    take(c, 0, root, c->rank * c->count);
  CALL(Gather, Igather, c->out, c->count, MPI_INT, c->in, c->count, MPI_INT,
       root, c->comm);
  if (root == MPI_ROOT)
    take_from_all(c, 0);
  CALL(Reduce, Ireduce, c->out, c->in, c->count, MPI_INT, MPI_SUM, root,
       c->comm);
  for (int i = 0; root == MPI_ROOT && i < c->count; i++)
    VERIFY(c->in[i], remote_sum(c, i));
}

static void among_all(const Case *c) {
  CALL(Barrier, Ibarrier, c->comm);
  CALL(Allgather, Iallgather, c->out, c->count, MPI_INT, c->in, c->count,
       MPI_INT, c->comm);
  take_from_all(c, 0);
  CALL(Alltoall, Ialltoall, c->out, c->count, MPI_INT, c->in, c->count, MPI_INT,
       c->comm);
  take_from_all(c, c->rank * c->count);
  int counts[MostRanks], backwards[MostRanks];
  for (int peer = 0; peer < c->peers; peer++) {
    counts[peer] = c->count;
    backwards[peer] = (c->peers - 1 - peer) * c->count;
  }
  CALL(Allgatherv, Iallgatherv, c->out, c->count, MPI_INT, c->in, counts,
       backwards, MPI_INT, c->comm);
  for (int peer = 0; peer < c->peers; peer++)
    take(c, backwards[peer], peer, 0);
  CALL(Allreduce, Iallreduce, c->out, c->in, c->count, MPI_INT, MPI_SUM,
       c->comm);
  for (int i = 0; i < c->count; i++)
    VERIFY(c->in[i], remote_sum(c, i));
  // Both groups must have the same total.
  int block = c->peers * c->count;
  CALL(Reduce_scatter_block, Ireduce_scatter_block, c->out, c->in, block,
       MPI_INT, MPI_SUM, c->comm);
  for (int i = 0; i < block; i++)
    VERIFY(c->in[i], remote_sum(c, c->rank * block + i));
}

static void body(Place me) {
  Case c = {.side = me.rank % 3 == 1};
  MPI_Comm local = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, c.side, 0, &local);
  MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, !c.side, 0, &c.comm);
  MPI_Comm_remote_size(c.comm, &c.peers);
  c.rank = rank_in(c.comm);
  c.size = size_of(c.comm);
  for (int i = 0; i < 3 * Forms; i++) {
    mine.form = i % Forms;
    c.count = (int[]){0, 3, 2100}[i / Forms];
    int length = c.count * c.size * c.peers;
    c.out = malloc((2 * length + 1) * sizeof(int));
    c.in = c.out + length;
    for (int index = 0; index < length; index++)
      c.out[index] = value(c.side, c.rank, index);
    rooted(&c, 0);
    rooted(&c, 1);
    among_all(&c);
    free(c.out);
  }
  MPI_Comm_free(&c.comm);
  MPI_Comm_free(&local);
}

SCENARIOS(body, verified_something)
