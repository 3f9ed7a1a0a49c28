// Messages arrive although their sender makes no further call.
// RUN: %weftcc -O1 %s -o %t
// RUN: rm -f %t.sign && env SIGN=%t.sign %in_layouts "1x2 2x1" %t

#include "scenarios.h"

#include <fcntl.h>

#define SIGN getenv("SIGN") // the name of a file

static void give_sign(void) { close(creat(SIGN, 0600)); }

static void await_sign(void) {
  while (unlink(SIGN) != 0)
    usleep(1000);
}

// Many times what a ring holds.
static void backlog(Place me) {
  enum { messages = 5000 };
  if (me.rank == 0) {
    for (int i = 0; i < messages; ++i)
      MPI_Send(&i, 1, MPI_INT, 1, 0, WORLD);
    give_sign();
    while (access(SIGN, F_OK) == 0)
      usleep(1000);
    return;
  }
  while (access(SIGN, F_OK) != 0)
    usleep(1000);
  for (int i = 0, value; i < messages; ++i) {
    MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, NO_STATUS);
    EXPECT(value == i);
  }
  unlink(SIGN);
}

// Between processes that takes cross-memory attach, which Yama may forbid.
static int receiver_can_copy(void) {
  int processes;
  char scope = '0';
  MPI_Comm_size(ompx_mpi_parent(WORLD), &processes);
  const int file = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY);
  if (file >= 0) {
    EXPECT(read(file, &scope, 1) == 1);
    close(file);
  }
  return processes == 1 || scope == '0';
}

static void receiver_takes_over(Place me) {
  enum { count = 300000 };
  for (int round = 0; round < 6 && receiver_can_copy(); ++round) {
    int *values = make_ints(count, me.rank + round);
    MPI_Request request;
    if (me.rank == 1)
      MPI_Irecv(values, count, MPI_INT, 0, 0, WORLD, &request);
    MPI_Barrier(WORLD);
    if (me.rank == 0) {
      MPI_Isend(values, count, MPI_INT, 1, 0, WORLD, &request);
      await_sign();
    }
    MPI_Wait(&request, NO_STATUS);
    if (me.rank == 1)
      give_sign();
    EXPECT(are_ints(values, count, round));
    free(values);
  }
}

SCENARIOS(backlog, receiver_takes_over)
