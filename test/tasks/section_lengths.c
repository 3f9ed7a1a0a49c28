// Sibling tasks reduce array sections of different lengths while parked.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x1 1x2" %t

#include "scenarios.h"

enum { room = 64 };

// Adds to `sums` in two tasks that block.
// NOLINTBEGIN(bugprone-macro-parentheses): they are parts of directives
#define REDUCE(operation, update)                                              \
  _Pragma(TEXT(omp taskgroup task_reduction(                                   \
      operation : sums [0:length]))) for (int task = 0; task < 2; ++task) {    \
    _Pragma(TEXT(omp task in_reduction(operation : sums [0:length]))) {        \
      meet(task, side);                                                        \
      for (int at = 0; at < length; ++at)                                      \
        update += at + 1;                                                      \
    }                                                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define TEXT(...) #__VA_ARGS__

// Its initializer leaves the end of each element as it is.
typedef struct {
  int value, unused[2];
} Padded;
static void clear(Padded *sum) { sum->value = 0; }
#pragma omp declare reduction(plus:Padded : omp_out.value += omp_in.value)     \
    initializer(clear(&omp_priv))

static void meet(int task, int side) {
  if (task == 0)
    MPI_Recv(NULL, 0, MPI_INT, 0, side, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  else
    MPI_Ssend(NULL, 0, MPI_INT, 0, !side, MPI_COMM_SELF);
}

static void one_directive(int length, int side) {
  int sums[room] = {0};
  REDUCE(+, sums[at])
  for (int at = 0; at < room; ++at)
    EXPECT_EQUAL(sums[at], at < length ? 2 * (at + 1) : 0);
}

// Clang keeps one length for the variable, whichever directive names it.
static void two_directives(int length, int side) {
  Padded sums[room] = {0};
  if (side == 0) {
    REDUCE(plus, sums[at].value)
  } else {
    REDUCE(plus, sums[at].value)
  }
  for (int at = 0; at < room; ++at)
    EXPECT_EQUAL(sums[at].value, at < length ? 2 * (at + 1) : 0);
}

static void side_by_side(void (*one)(int, int), void (*other)(int, int)) {
  for (int first = 1; first < room; first += 6) {
#pragma omp task
    one(first, 0);
#pragma omp task
    other(room - first, 1);
#pragma omp taskwait
  }
}

static void of_one_directive(Place me) {
  side_by_side(one_directive, one_directive);
}
static void of_two_directives(Place me) {
  side_by_side(two_directives, two_directives);
}
static void of_two_variables(Place me) {
  side_by_side(one_directive, two_directives);
}

SCENARIOS(of_one_directive, of_two_directives, of_two_variables)
