// Put and get move any size with any datatype on either side.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x4 2x2" %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts "2x2" %t

#include "Inputs/windows.h"

enum { MOST = 300000, ROOM = 3 * MOST };

/* `blocks` runs of `length` ints, `stride` apart. */
typedef struct {
  int blocks, length, stride;
} Shape;

static int place(Shape shape, int index) {
  const int first = shape.stride < 0 ? (1 - shape.blocks) * shape.stride : 0;
  return first + index / shape.length * shape.stride + index % shape.length;
}

static MPI_Datatype type_of(Shape shape) {
  MPI_Datatype type;
  MPI_Type_vector(shape.blocks, shape.length, shape.stride, MPI_INT, &type);
  MPI_Type_commit(&type);
  return type;
}

static void expect_only(const int *data, Shape shape, int rank) {
  const int count = shape.blocks * shape.length;
  int nonzero = 0;
  for (int i = 0; i < count; i++)
    EXPECT(data[place(shape, i)] == 1 + rank + RANKS * i);
  for (int i = 0; i < 3 * count + 8; i++)
    nonzero += data[i] != 0;
  EXPECT(nonzero == count);
}

static void round_trip(Window *w, Shape origin, Shape target, int *data) {
  const int count = origin.blocks * origin.length;
  const size_t used = (3 * count + 8) * sizeof(int);
  const MPI_Aint at = w->start[w->right] + place(target, 0) * sizeof(int);
  for (int i = 0; i < count; i++)
    data[place(origin, i)] = 1 + w->rank + RANKS * i;

  MPI_Datatype here = type_of(origin), there = type_of(target);
  MPI_Put(data + place(origin, 0), 1, here, w->right, at, 1, there, w->win);
  MPI_Win_flush_local(w->right, w->win);
  memset(data, 0, used);
  settle(w);
  expect_only(w->base, target, w->left);

  MPI_Request request;
  MPI_Rget(data + place(origin, 0), 1, here, w->right, at, 1, there, w->win,
           &request);
  MPI_Type_free(&here);
  MPI_Type_free(&there);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect_only(data, origin, w->rank);
  settle(w);
  memset(w->base, 0, used);
  settle(w);
}

static void test(Window *w) {
  /* Around the longest block that travels inside an order, 2,048 ints. */
  const Shape shapes[] = {{1, 1, 1},       {1, 2048, 0},   {1, 2049, 0},
                          {1, MOST, 0},    {5000, 1, 2},   {700, 3, -5},
                          {3, 2047, 2050}, {4, 5000, 5001}};
  int *data = calloc(ROOM + 8, sizeof(int));
  MPI_Win_lock_all(0, w->win);
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    const int count = shapes[i].blocks * shapes[i].length;
    round_trip(w, (Shape){1, count, 0}, shapes[i], data);
    round_trip(w, (Shape){count, 1, 2}, shapes[i], data);
  }

  /* Less than the target's type holds, from MPI_BOTTOM, to the rank itself. */
  const int three[] = {7, 8, 9}, length = 3, *mine = w->base;
  MPI_Aint address;
  MPI_Datatype absolute, pairs = type_of((Shape){2, 2, 3});
  MPI_Get_address(three, &address);
  MPI_Type_create_hindexed(1, &length, &address, MPI_INT, &absolute);
  MPI_Type_commit(&absolute);
  MPI_Put_c(MPI_BOTTOM, 1, absolute, w->rank, w->start[w->rank], 2, pairs,
            w->win);
  MPI_Put(three, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, w->win);
  MPI_Get(NULL, 0, MPI_INT, w->right, w->start[w->right], 0, MPI_INT, w->win);
  settle(w);
  EXPECT(memcmp(mine, (int[]){7, 8, 0, 9, 0, 0}, 6 * sizeof(int)) == 0);
  MPI_Type_free(&absolute);
  MPI_Type_free(&pairs);
  MPI_Win_unlock_all(w->win);
  free(data);
}

int main(void) { return run_on_each_flavor(test, (ROOM + 8) * sizeof(int)); }
