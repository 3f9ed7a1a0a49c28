// Accumulates apply each kind of operator and type, in the order of issue.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x4 2x2" %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts "2x2 4x1" %t

#include "Inputs/windows.h"

#include <complex.h>

enum { MANY = 150000 };

/* All ranks update `count` items of rank 0 with their own `value`. */
#define CHECK_UPDATE(T, type, op, initial, value, is_right)                    \
  do {                                                                         \
    enum { count = 700 };                                                      \
    typedef T Item;                                                            \
    Item *items = w->base, operands[count], results[count];                    \
    for (int i = 0; i < count; i++) {                                          \
      items[i] = initial;                                                      \
      operands[i] = value;                                                     \
    }                                                                          \
    settle(w);                                                                 \
    MPI_Accumulate(operands, count - 1, type, 0, w->start[0], count - 1, type, \
                   op, w->win);                                                \
    MPI_Fetch_and_op(operands, results, type, 0,                               \
                     w->start[0] + (count - 1) * sizeof(T), op, w->win);       \
    settle(w);                                                                 \
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, results, count, type, 0,    \
                       w->start[0], count, type, MPI_NO_OP, w->win);           \
    settle(w);                                                                 \
    for (int i = 0; i < count; i++) {                                          \
      const T x = results[i];                                                  \
      EXPECT(is_right);                                                        \
    }                                                                          \
  } while (0)

#define CHECK_LOCATION(V, type)                                                \
  do {                                                                         \
    typedef struct {                                                           \
      V value;                                                                 \
      int index;                                                               \
    } Pair;                                                                    \
    const Pair low = {-1, -1}, mine = {w->rank % 2, w->rank};                  \
    CHECK_UPDATE(Pair, type, MPI_MAXLOC, low, mine,                            \
                 x.value == 1 && x.index == 1);                                \
  } while (0)

static void operators_and_types(Window *w) {
  const int rank = w->rank;
  CHECK_UPDATE(signed char, MPI_SIGNED_CHAR, MPI_MIN, 9, 1 - rank, x == -2);
  CHECK_UPDATE(short, MPI_SHORT, MPI_PROD, 2, rank + 1, x == 48);
  CHECK_UPDATE(int, MPI_INT, MPI_LXOR, 1, rank, x == 0);
  CHECK_UPDATE(long, MPI_LONG, MPI_REPLACE, 1, 5, x == 5);
  CHECK_UPDATE(unsigned char, MPI_BYTE, MPI_BOR, 16, 1 << rank, x == 31);
  CHECK_UPDATE(float, MPI_FLOAT, MPI_MAX, 0, rank + 0.5F, x == 3.5F);
  CHECK_UPDATE(long double, MPI_LONG_DOUBLE, MPI_SUM, 0.5, rank, x == 6.5);
  CHECK_UPDATE(double complex, MPI_C_DOUBLE_COMPLEX, MPI_PROD, 3, 1 + I,
               x == -12);
  CHECK_LOCATION(int, MPI_2INT);
  CHECK_LOCATION(short, MPI_SHORT_INT);
  CHECK_LOCATION(double, MPI_DOUBLE_INT);
  CHECK_LOCATION(long double, MPI_LONG_DOUBLE_INT);
}

/* Large and small, with and without gaps, and no flush in between. */
static void ordering(Window *w) {
  int *ones = malloc(MANY * sizeof(int)), *seen = calloc(MANY, sizeof(int));
  for (int i = 0; i < MANY; i++)
    ones[i] = 1;
  MPI_Datatype odd;
  MPI_Type_vector(MANY / 2, 1, 2, MPI_INT, &odd);
  MPI_Type_commit(&odd);
  const int to = w->right, five = 5, six = 6, *items = w->base;
  const MPI_Aint first = w->start[to], last = first + (MANY - 1) * sizeof(int);
  int before, swapped, kept;
  MPI_Request requests[2];
  MPI_Raccumulate(ones, MANY, MPI_INT, to, first, MANY, MPI_INT, MPI_REPLACE,
                  w->win, &requests[0]);
  MPI_Fetch_and_op(&five, &before, MPI_INT, to, last, MPI_PROD, w->win);
  MPI_Rget_accumulate(ones, 1, odd, seen, 1, odd, to, first + sizeof(int), 1,
                      odd, MPI_SUM, w->win, &requests[1]);
  MPI_Type_free(&odd);
  MPI_Compare_and_swap(ones, &five, &kept, MPI_INT, to, last, w->win);
  MPI_Compare_and_swap(&five, &six, &swapped, MPI_INT, to, last, w->win);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < MANY; i++)
    EXPECT(seen[i] == (i == MANY - 2 ? 5 : 1 - i % 2));
  settle(w);
  EXPECT(before == 1 && kept == 6 && swapped == 6);
  for (int i = 0; i < MANY; i++)
    EXPECT(items[i] == (i == MANY - 1 ? 5 : 1 + i % 2));
  free(ones);
  free(seen);
}

/* More pieces arrive at once than the target has buffers for. */
static void large_from_all(Window *w) {
  enum { times = 6 };
  int *values = make_ints(MANY, 0), *items = w->base;
  settle(w);
  memset(items, 0, MANY * sizeof(int));
  settle(w);
  for (int time = 0; time < times; time++)
    MPI_Accumulate(values, MANY, MPI_INT, 0, w->start[0], MANY, MPI_INT,
                   MPI_SUM, w->win);
  MPI_Win_flush_local(0, w->win);
  memset(values, 0, MANY * sizeof(int));
  settle(w);
  for (int i = 0; i < MANY && w->rank == 0; i++)
    EXPECT(items[i] == i * times * RANKS);
  free(values);
}

static void test(Window *w) {
  MPI_Win_lock_all(0, w->win);
  operators_and_types(w);
  ordering(w);
  large_from_all(w);
  MPI_Win_unlock_all(w->win);
}

int main(void) { return run_on_each_flavor(test, MANY * sizeof(int)); }
