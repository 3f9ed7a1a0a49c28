// An operation keeps its datatype and operator, although the user frees them
// and others take their handles.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x3 2x2" %t

#include "scenarios.h"

enum { ITEMS = 8, LONG_ITEMS = 30000, UNTOUCHED = -1, USURPERS = 4 };

/* Types and operators that take the handles freed last, and are used. */
typedef struct {
  MPI_Datatype types[USURPERS];
  MPI_Op op;
} Usurpers;

static void spoil(void *in, void *inout, int *count, MPI_Datatype *type) {
  (void)in, (void)inout, (void)count, (void)type;
  EXPECT(!"the operator that took the handle is called");
}

static Usurpers usurp(void) {
  Usurpers usurpers;
  for (int i = 0; i < USURPERS; i++) {
    MPI_Type_vector(3 + i, 1, 5, MPI_INT, &usurpers.types[i]);
    MPI_Type_commit(&usurpers.types[i]);
    MPI_Send(&i, 1, usurpers.types[i], MPI_PROC_NULL, 0, WORLD);
  }
  MPI_Op_create(spoil, 1, &usurpers.op);
  return usurpers;
}

static void dismiss(Usurpers *usurpers) {
  for (int i = 0; i < USURPERS; i++)
    MPI_Type_free(&usurpers->types[i]);
  MPI_Op_free(&usurpers->op);
}

static MPI_Datatype spaced(int items, int stride) {
  MPI_Datatype type;
  MPI_Type_vector(items, 1, stride, MPI_INT, &type);
  MPI_Type_commit(&type);
  return type;
}

static int *untouched(int items) {
  return memset(malloc(sizeof(int) * 3 * items), UNTOUCHED,
                sizeof(int) * 3 * items);
}

/* Frees `values`. */
static void expect_spaced(int *values, int items, int stride, int seed) {
  int *expected = make_ints(3L * items, seed);
  for (int i = 0; i < 3 * items; i++)
    EXPECT_EQUAL(values[i], i % stride == 0 && i / stride < items ? expected[i]
                                                                  : UNTOUCHED);
  free(expected);
  free(values);
}

enum Use { NONBLOCKING, PERSISTENT, BROADCAST, PERSISTENT_BROADCAST, USES };

static void move_with_freed_type(Place me, enum Use use, int items,
                                 int stride) {
  MPI_Datatype type = spaced(items, stride);
  int *out = make_ints(3L * items, me.rank), *in = untouched(items);
  int *broadcast = me.rank == 0 ? out : in;
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (use == NONBLOCKING) {
    MPI_Irecv(in, 1, type, me.previous, 0, WORLD, &requests[0]);
  } else if (use == PERSISTENT) {
    MPI_Recv_init(in, 1, type, me.previous, 0, WORLD, &requests[0]);
    MPI_Send_init(out, 1, type, me.next, 0, WORLD, &requests[1]);
  } else if (use == BROADCAST) {
    MPI_Ibcast(broadcast, 1, type, 0, WORLD, &requests[0]);
  } else {
    MPI_Bcast_init(broadcast, 1, type, 0, WORLD, MPI_INFO_NULL, &requests[0]);
  }
  MPI_Type_free(&type);
  Usurpers usurpers = usurp();
  MPI_Barrier(WORLD);
  if (use == NONBLOCKING) {
    type = spaced(items, stride);
    MPI_Issend(out, 1, type, me.next, 0, WORLD, &requests[1]);
    MPI_Type_free(&type);
    Usurpers more = usurp();
    dismiss(&more);
  } else if (use != BROADCAST) {
    MPI_Startall(use == PERSISTENT ? 2 : 1, requests);
  }
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 2; i++)
    if (requests[i] != MPI_REQUEST_NULL)
      MPI_Request_free(&requests[i]);
  if (use >= BROADCAST && me.rank == 0)
    free(in);
  else
    expect_spaced(in, items, stride, use >= BROADCAST ? 0 : me.previous);
  dismiss(&usurpers);
  free(out);
}

static void messages(Place me) {
  for (int use = 0; use < USES; use++)
    for (int stride = 1; stride <= 2; stride++) {
      move_with_freed_type(me, use, ITEMS, stride);
      move_with_freed_type(me, use, LONG_ITEMS, stride);
    }
}

static void get_with_freed_type(Place me) {
  int *exposed = make_ints(3L * ITEMS, me.rank), *in = untouched(ITEMS);
  MPI_Win win;
  MPI_Win_create(exposed, sizeof(int) * 3 * ITEMS, 1, MPI_INFO_NULL, WORLD,
                 &win);
  MPI_Win_fence(0, win);
  MPI_Datatype type = spaced(ITEMS, 2);
  MPI_Get(in, 1, type, me.next, 0, 1, type, win);
  MPI_Type_free(&type);
  Usurpers usurpers = usurp();
  MPI_Win_fence(0, win);
  expect_spaced(in, ITEMS, 2, me.next);
  dismiss(&usurpers);
  MPI_Win_free(&win);
  free(exposed);
}

/* Learns the stride from the handle that it is shown. */
static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
  int size;
  MPI_Aint lower_bound, extent;
  MPI_Type_size(*type, &size);
  MPI_Type_get_extent(*type, &lower_bound, &extent);
  EXPECT_EQUAL(size, ITEMS * sizeof(int));
  EXPECT_EQUAL(*count, 1);
  const long stride = (extent / (long)sizeof(int) - 1) / (ITEMS - 1);
  for (int i = 0; i < ITEMS; i++)
    ((int *)inout)[i * stride] += ((int *)in)[i * stride];
}

static void reductions(Place me) {
  for (int round = 0; round < 4; round++) {
    const int stride = 1 + round % 2, persistent = round / 2;
    MPI_Datatype type = spaced(ITEMS, stride);
    MPI_Op op;
    MPI_Op_create(add, 1, &op);
    int *out = make_ints(3L * ITEMS, 0), *in = untouched(ITEMS);
    MPI_Request request;
    if (persistent)
      MPI_Allreduce_init(out, in, 1, type, op, WORLD, MPI_INFO_NULL, &request);
    else
      MPI_Iallreduce(out, in, 1, type, op, WORLD, &request);
    MPI_Type_free(&type);
    MPI_Op_free(&op);
    Usurpers usurpers = usurp();
    if (persistent)
      MPI_Start(&request);
    MPI_Wait(&request, NO_STATUS);
    if (persistent)
      MPI_Request_free(&request);
    for (int i = 0; i < ITEMS * stride; i += stride)
      EXPECT_EQUAL(in[i], me.size * i);
    dismiss(&usurpers);
    free(in);
    free(out);
  }
}

/* MPI_Type_get_contents may hand out the very handle that a part was made
   with. Freeing that copy leaves the part usable, also for other threads. */
static void copies_of_a_handle(Place me) {
  MPI_Datatype part, whole, copy;
#pragma omp single copyprivate(part, whole)
  {
    part = spaced(ITEMS, 2);
    MPI_Type_contiguous(2, part, &whole);
  }
  int *out = make_ints(3L * ITEMS, me.rank), count;
  for (int round = 0; round < 50; round++) {
    MPI_Type_get_contents(whole, 1, 0, 1, &count, NULL, &copy);
    MPI_Type_free(&copy);
    int *in = untouched(ITEMS);
    MPI_Sendrecv(out, 1, part, me.next, 0, in, 1, part, me.previous, 0, WORLD,
                 NO_STATUS);
    expect_spaced(in, ITEMS, 2, me.previous);
  }
  free(out);
#pragma omp barrier
#pragma omp single
  {
    MPI_Type_free(&whole);
    MPI_Type_free(&part);
  }
}

SCENARIOS(messages, get_with_freed_type, reductions, copies_of_a_handle)
