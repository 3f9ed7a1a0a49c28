// What a process has left with MPICH moves while its threads wait in Weft.
// REQUIRES: hosts
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "2x1 2x3" %t
// With more processes, MPICH's own start now and then hangs on this provider.
// RUN: env MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=sockets %on_hosts -n 2 weftrun -hosts h1,h2 -bind-to none -n 2 -t 1 %t | FileCheck %s
// CHECK: done on 2 ranks

#include "scenarios.h"

static MPI_Comm processes;
static Place process;

// Process 0 waits in Weft until process 1 has done its part in MPICH.
static void meet_after(void (*part)(void)) {
#pragma omp parallel mpi(uniform : WORLD)
  {
#pragma omp masked
    if (process.rank == 1)
      part();
    MPI_Barrier(WORLD);
  }
}

// The provider `sockets` only queues a send, and passes on one at each poll.
enum { short_messages = 100 };
static void receive_short(void) {
  for (int index = 0, value; index < short_messages; ++index) {
    MPI_Recv(&value, 1, MPI_INT, 0, 0, processes, NO_STATUS);
    EXPECT(value == index);
  }
}
static void sends_have_returned(void) {
  for (int index = 0; process.rank == 0 && index < short_messages; ++index)
    MPI_Send(&index, 1, MPI_INT, 1, 0, processes);
  meet_after(receive_short);
}

// Data with gaps needs its sender, and the receiver comes late.
enum { count = 1 << 20 };
static int values[2 * count];
static void receive_long(void) {
  usleep(50000);
  MPI_Recv(values, count, MPI_INT, 0, 0, processes, NO_STATUS);
  EXPECT(values[count - 1] == 7);
}
static void send_is_pending(void) {
  MPI_Datatype every_other;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Type_vector(count, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  values[2 * count - 2] = 7;
  if (process.rank == 0)
    MPI_Isend(values, 1, every_other, 1, 0, processes, &request);
  meet_after(receive_long);
  MPI_Wait(&request, NO_STATUS);
  MPI_Type_free(&every_other);
}

static MPI_Win window;
static void fetch(void) {
  int value = 0;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
  MPI_Win_unlock(0, window);
  EXPECT(value == 9);
}
static void is_passive_target(void) {
  int value = 9;
  MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, processes, &window);
  meet_after(fetch);
  MPI_Win_free(&window);
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_dup(WORLD, &processes);
  process = place_in(WORLD);
  for (int round = 0; round < 4; ++round)
    sends_have_returned();
  send_is_pending();
  is_passive_target();
  MPI_Comm_free(&processes);
  ranks_done = omp_get_max_threads();
  return finish_job();
}
