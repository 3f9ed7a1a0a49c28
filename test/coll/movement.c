// The collectives that move data, with plain and strided buffers on different
// ranks, in place and not, from empty blocks to large ones.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x2 1x11 3x3 5x1" %t
// RUN: env WEFT_CHECK=1 %in_layouts "2x3" %t

#include "Inputs/forms.h"

enum { Gap = -1, MostRanks = 16 };

// An array of ints that lie `stride` apart.
typedef struct {
  int *data;
  int stride, length;
  MPI_Datatype type;
} Array;

typedef struct {
  MPI_Comm comm;
  int rank, size, root, count, in_place;
  Array out, in;
} Case;

static Array make_array(int length, int stride) {
  Array array = {malloc((length + 1) * stride * sizeof(int)), stride, length};
  MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int),
                          &array.type);
  MPI_Type_commit(&array.type);
  return array;
}

static void free_array(Array *array) {
  MPI_Type_free(&array->type);
  free(array->data);
}

static void clear(Array *array) {
  memset(array->data, Gap, (array->length + 1) * array->stride * sizeof(int));
}

static int value(int from, int to, int index) {
  return (index * MostRanks + from) * MostRanks + to;
}

static void fill(Array *array, int at, int count, int from, int to) {
  for (int i = 0; i < count; i++)
    array->data[(at + i) * array->stride] = value(from, to, i);
}

// Checks a block and wipes it, so that nothing but gaps must be left in the
// end.
static void take(Array *array, int at, int count, int from, int to) {
  for (int i = 0; i < count; i++) {
    VERIFY(array->data[(at + i) * array->stride], value(from, to, i));
    array->data[(at + i) * array->stride] = Gap;
  }
}

static void expect_only_gaps(Array *array) {
  for (int i = 0; i < (array->length + 1) * array->stride; i++)
    VERIFY(array->data[i], Gap);
}

// Equal blocks in order, or unequal ones backwards. A pair agrees on its count.
typedef struct {
  int counts[MostRanks], starts[MostRanks];
} Blocks;

static Blocks blocks_of(const Case *c, int varying, int partner) {
  Blocks blocks;
  for (int peer = 0; peer < c->size; peer++) {
    blocks.counts[peer] =
        varying ? c->count * ((peer + partner) % 3) / 2 : c->count;
    blocks.starts[peer] = c->count * (varying ? c->size - 1 - peer : peer);
  }
  return blocks;
}

static void bcast(Case *c) {
  if (c->rank == c->root)
    fill(&c->in, 0, c->count, c->root, 0);
  CALL(Bcast, Ibcast, c->in.data, c->count, c->in.type, c->root, c->comm);
  take(&c->in, 0, c->count, c->root, 0);
}

static void gather(Case *c, int varying, int to_all) {
  Blocks b = blocks_of(c, varying, 0);
  int own = b.counts[c->rank], receives = to_all || c->rank == c->root;
  int in_place = c->in_place && receives;
  fill(in_place ? &c->in : &c->out, in_place ? b.starts[c->rank] : 0, own,
       c->rank, 0);
  void *out = in_place ? MPI_IN_PLACE : c->out.data;
  void *in = receives ? c->in.data : NULL;
  if (to_all && varying)
    CALL(Allgatherv, Iallgatherv, out, own, c->out.type, in, b.counts, b.starts,
         c->in.type, c->comm);
  else if (to_all)
    CALL(Allgather, Iallgather, out, own, c->out.type, in, own, c->in.type,
         c->comm);
  else if (varying)
    CALL(Gatherv, Igatherv, out, own, c->out.type, in, b.counts, b.starts,
         c->in.type, c->root, c->comm);
  else
    CALL(Gather, Igather, out, own, c->out.type, in, own, c->in.type, c->root,
         c->comm);
  for (int peer = 0; receives && peer < c->size; peer++)
    take(&c->in, b.starts[peer], b.counts[peer], peer, 0);
}

static void scatter(Case *c, int varying) {
  Blocks b = blocks_of(c, varying, 0);
  int own = b.counts[c->rank], in_place = c->in_place && c->rank == c->root;
  for (int peer = 0; peer < c->size; peer++)
    fill(&c->out, b.starts[peer], b.counts[peer], c->rank, peer);
  void *in = in_place ? MPI_IN_PLACE : c->in.data;
  if (varying)
    CALL(Scatterv, Iscatterv, c->out.data, b.counts, b.starts, c->out.type, in,
         own, c->in.type, c->root, c->comm);
  else
    CALL(Scatter, Iscatter, c->out.data, own, c->out.type, in, own, c->in.type,
         c->root, c->comm);
  take(&c->in, 0, in_place ? 0 : own, c->root, c->rank);
}

// Each block gets a type that holds its address.
static void alltoallw_from_bottom(Case *c, void *out, Blocks *b) {
  MPI_Datatype sent[MostRanks], received[MostRanks];
  int ones[MostRanks], zeros[MostRanks], offsets[MostRanks];
  for (int peer = 0; peer < c->size; peer++) {
    MPI_Aint address = 0;
    MPI_Get_address(c->in.data + b->starts[peer] * c->in.stride, &address);
    MPI_Type_create_hindexed(1, &b->counts[peer], &address, c->in.type,
                             &received[peer]);
    MPI_Type_commit(&received[peer]);
    sent[peer] = c->out.type;
    offsets[peer] = b->starts[peer] * c->out.stride * (int)sizeof(int);
    ones[peer] = 1;
    zeros[peer] = 0;
  }
  CALL(Alltoallw, Ialltoallw, out, b->counts, offsets, sent, MPI_BOTTOM, ones,
       zeros, received, c->comm);
  for (int peer = 0; peer < c->size; peer++)
    MPI_Type_free(&received[peer]);
}

static void alltoall(Case *c, char kind) {
  Blocks b = blocks_of(c, kind != ' ', c->rank);
  for (int peer = 0; peer < c->size; peer++)
    fill(c->in_place ? &c->in : &c->out, b.starts[peer], b.counts[peer],
         c->rank, peer);
  void *out = c->in_place ? MPI_IN_PLACE : c->out.data;
  if (kind == 'w')
    alltoallw_from_bottom(c, out, &b);
  else if (kind == 'v')
    CALL(Alltoallv, Ialltoallv, out, b.counts, b.starts, c->out.type,
         c->in.data, b.counts, b.starts, c->in.type, c->comm);
  else
    CALL(Alltoall, Ialltoall, out, c->count, c->out.type, c->in.data, c->count,
         c->in.type, c->comm);
  for (int peer = 0; peer < c->size; peer++)
    take(&c->in, b.starts[peer], b.counts[peer], peer, c->rank);
}

static void test(MPI_Comm comm) {
  const int counts[] = {0, 1, 2, 70, 2500};
  for (int i = 0; i < 10; i++) {
    Case c = {comm,          rank_in(comm), size_of(comm), i % size_of(comm),
              counts[i / 2], i % 2};
    c.out = make_array(c.count * c.size, 1 + (c.rank + i / 2) % 2);
    c.in = make_array(c.count * c.size, 1 + (c.rank + i) % 3);
    clear(&c.in);
    CALL(Barrier, Ibarrier, comm);
    bcast(&c);
    for (int varying = 0; varying < 2; varying++) {
      gather(&c, varying, 0);
      gather(&c, varying, 1);
      scatter(&c, varying);
    }
    for (const char *kind = " vw"; *kind; kind++)
      alltoall(&c, *kind);
    expect_only_gaps(&c.in);
    free_array(&c.out);
    free_array(&c.in);
  }
}

static void body(Place me) { on_each_shape(test); }

SCENARIOS(body, verified_something)
