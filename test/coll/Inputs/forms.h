// What the tests of collectives share: communicators of several shapes,
// and the three forms of a call.
#pragma once

#include "scenarios.h"

enum { Blocking, Nonblocking, Persistent, Forms };

static _Thread_local struct {
  int form;
  long checks;
} mine;

// Also counts the check, and names the form.
#define VERIFY(value, expected)                                                \
  (mine.checks++,                                                              \
   expect_equal_at(__LINE__,                                                   \
                   mine.form == Blocking      ? #value                         \
                   : mine.form == Nonblocking ? "nonblocking " #value          \
                                              : "persistent " #value,          \
                   value, expected))

// Completes the request of the current form, and gives its error class.
static inline int finish(int code, MPI_Request *request) {
  if (code == MPI_SUCCESS && mine.form == Persistent)
    code = MPI_Start(request);
  if (code == MPI_SUCCESS && mine.form != Blocking)
    code = MPI_Wait(request, MPI_STATUS_IGNORE);
  if (*request != MPI_REQUEST_NULL)
    MPI_Request_free(request);
  MPI_Error_class(code, &code);
  return code;
}

// Calls a collective in the current form.
#define CALL(Name, Iname, ...)                                                 \
  ({                                                                           \
    MPI_Request request = MPI_REQUEST_NULL;                                    \
    finish(mine.form == Blocking ? MPI_##Name(__VA_ARGS__)                     \
           : mine.form == Nonblocking                                          \
               ? MPI_##Iname(__VA_ARGS__, &request)                            \
               : MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, &request),      \
           &request);                                                          \
  })

// Runs `test` in each form on the team, on the team with the ranks of its
// processes mixed, and on two unequal parts of it in reverse order.
static inline void on_each_shape(void (*test)(MPI_Comm)) {
  int rank = rank_in(MPI_COMM_WORLD);
  MPI_Comm shapes[3] = {MPI_COMM_WORLD};
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank % 3 == 1, &shapes[1]);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 4 == 0, -rank, &shapes[2]);
  for (int shape = 0; shape < 3; shape++)
    for (mine.form = 0; mine.form < Forms; mine.form++)
      test(shapes[shape]);
  MPI_Comm_free(&shapes[1]);
  MPI_Comm_free(&shapes[2]);
}

// A last scenario, which fails a rank that has verified nothing.
static inline void verified_something(Place me) {
  (void)me;
  EXPECT(mine.checks > 0);
}
