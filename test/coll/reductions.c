// Every reduction, with a predefined operator, a non-commutative one, and that
// one on a type with gaps and a negative lower bound.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x2 1x3 4x1 1x7 3x3 5x2" %t
// RUN: env WEFT_CHECK=1 %in_layouts "2x2" %t

#include "Inputs/forms.h"

#include <stdint.h>

// An item stands for the map x -> a * x + b, with a in its upper half.
typedef uint64_t Item;
static const Item gap = 0x5555555555555555;

static Item compose(Item first, Item then) {
  uint32_t a = then >> 32;
  return (Item)(a * (uint32_t)(first >> 32)) << 32 |
         (a * (uint32_t)first + (uint32_t)then);
}

// Asks MPI for the layout, as a library's operator would.
static void compose_all(void *in, void *inout, int *count, MPI_Datatype *type) {
  MPI_Aint lower = 0, extent = 0;
  MPI_Type_get_extent(*type, &lower, &extent);
  for (long i = 0; i < *count; i++) {
    Item *right = (Item *)((char *)inout + lower + i * extent);
    *right = compose(*(Item *)((char *)in + lower + i * extent), *right);
  }
}

typedef struct {
  MPI_Comm comm;
  MPI_Op op;
  MPI_Datatype type;
  int stride; // with 2, an item lies just before its address
  int rank, size, count, in_place;
  Item *input, *output;
} Case;

static Item item(int rank, int index) {
  return (Item)(2 * rank + 3) << 32 | (uint32_t)(index * 31 + rank * rank + 1);
}

static void *address(const Case *c, Item *array) {
  return array + c->stride - 1;
}

// Fills the input and gives the send buffer.
static void *prepare(const Case *c, int in_place) {
  for (int i = 0; i < (c->count + 1) * c->stride; i++)
    c->output[i] = gap;
  for (int i = 0; i < c->count; i++)
    (in_place ? c->output : c->input)[i * c->stride] = item(c->rank, i);
  return in_place ? MPI_IN_PLACE : address(c, c->input);
}

static void expect_result(const Case *c, int ranks, int first, int count) {
  for (int i = 0; i < count; i++) {
    Item total = item(0, first + i);
    for (int rank = 1; rank < ranks; rank++)
      total = c->op == MPI_SUM ? total + item(rank, first + i)
                               : compose(total, item(rank, first + i));
    VERIFY(c->output[i * c->stride], total);
    if (c->stride == 2)
      VERIFY(c->output[2 * i + 1], gap);
  }
  VERIFY(c->output[c->count * c->stride], gap);
}

static void reduce_scatter(const Case *c) {
  int counts[c->size], first = 0, block = c->count / c->size;
  for (int rank = 0; rank < c->size; rank++) {
    counts[rank] = block * (rank % 3) / 2;
    first += rank < c->rank ? counts[rank] : 0;
  }
  void *out = address(c, c->output);
  CALL(Reduce_scatter, Ireduce_scatter, prepare(c, c->in_place), out, counts,
       c->type, c->op, c->comm);
  expect_result(c, c->size, first, counts[c->rank]);
  CALL(Reduce_scatter_block, Ireduce_scatter_block, prepare(c, c->in_place),
       out, block, c->type, c->op, c->comm);
  expect_result(c, c->size, block * c->rank, block);
}

static void run_case(const Case *c, int root) {
  void *out = address(c, c->output);
  CALL(Allreduce, Iallreduce, prepare(c, c->in_place), out, c->count, c->type,
       c->op, c->comm);
  expect_result(c, c->size, 0, c->count);
  CALL(Reduce, Ireduce, prepare(c, c->in_place && c->rank == root),
       c->rank == root ? out : NULL, c->count, c->type, c->op, root, c->comm);
  expect_result(c, c->size, 0, c->rank == root ? c->count : 0);
  CALL(Scan, Iscan, prepare(c, c->in_place), out, c->count, c->type, c->op,
       c->comm);
  expect_result(c, c->rank + 1, 0, c->count);
  CALL(Exscan, Iexscan, prepare(c, c->in_place), out, c->count, c->type, c->op,
       c->comm);
  expect_result(c, c->rank, 0, c->rank > 0 ? c->count : 0);
  reduce_scatter(c);
}

static void test(MPI_Comm comm) {
  enum { Most = 5003 };
  const int counts[] = {0, 1, 23, 300, Most};
  const MPI_Aint before = -(MPI_Aint)sizeof(Item);
  MPI_Datatype shifted = MPI_DATATYPE_NULL, spaced = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(1, 1, &before, MPI_UINT64_T, &shifted);
  MPI_Type_create_resized(shifted, before, 2 * sizeof(Item), &spaced);
  MPI_Type_commit(&spaced);
  MPI_Op ordered = MPI_OP_NULL;
  MPI_Op_create(compose_all, 0, &ordered);

  Case c = {comm, .rank = rank_in(comm), .size = size_of(comm)};
  c.input = calloc(2 * (Most + 1), sizeof(Item));
  c.output = calloc(2 * (Most + 1), sizeof(Item));
  for (int i = 0; i < 30; i++) {
    c.op = i % 3 == 0 ? MPI_SUM : ordered;
    c.type = i % 3 == 2 ? spaced : MPI_UINT64_T;
    c.stride = i % 3 == 2 ? 2 : 1;
    c.in_place = i / 3 % 2;
    c.count = counts[i / 6];
    run_case(&c, i % c.size);
  }
  free(c.input);
  free(c.output);
  MPI_Op_free(&ordered);
  MPI_Type_free(&spaced);
  MPI_Type_free(&shifted);
}

static void body(Place me) { on_each_shape(test); }

SCENARIOS(body, verified_something)
