// Ranks spawn, connect and accept as processes do.
// RUN: %mpicc %s -o %t.plain && %weftcc --ranks-as-threads %s -o %t.recompiled
// With all of UCX's transports, an address does not fit into a port's name.
// RUN: export UCX_TLS=tcp,self UCX_LOG_LEVEL=error
// RUN: %mpiexec -n 2 %t.plain | sort > %t.expected
// RUN: %weftexec -n 2 %t.plain | sort | diff %t.expected -
// RUN: %weftrun -n 1 -t 2 %t.recompiled | sort | diff %t.expected -
// RUN: FileCheck %s < %t.expected

// CHECK:      child 0 of 2 got 100
// CHECK-NEXT: child 1 of 2 got 101
// CHECK-NEXT: parent 0 met 1
// CHECK-NEXT: parent 1 met 0

// A rank that shares its address space is told how to do without.
// RUN: %mpicc -DLATE %s -o %t.late
// RUN: %if sharing %{ not %weftexec -n 2 %t.late 2>&1 | grep 'MPI_Comm_spawn: .*weftexec -processes' %}
// RUN: %weftexec -processes -n 2 %t.late | grep -c child | grep -x 2

#define _GNU_SOURCE
#include "expect.h"

#include <dlfcn.h>
#include <mpi.h>

// Long enough to need the sender's progress.
enum { COUNT = 1 << 18 };
static int message[COUNT];

static void be_child(MPI_Comm parent, int rank, int size) {
  MPI_Recv(message, COUNT, MPI_INT, rank, 0, parent, MPI_STATUS_IGNORE);
  printf("child %d of %d got %d\n", rank, size, message[COUNT - 1]);
  MPI_Send(NULL, 0, MPI_INT, 0, 1, parent);
  MPI_Comm_disconnect(&parent);
}

static void spawn_children(const char *program, int rank) {
  MPI_Comm children;
  MPI_Request request;
#ifdef LATE
  char name[32];
  snprintf(name, sizeof name, "MPI_Comm_%s", "spawn");
  __typeof__(&MPI_Comm_spawn) spawn = dlsym(RTLD_DEFAULT, name);
#else
  __typeof__(&MPI_Comm_spawn) spawn = MPI_Comm_spawn;
#endif
  spawn(program, MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
        MPI_ERRCODES_IGNORE);
  message[COUNT - 1] = 100 + rank;
  MPI_Isend(message, COUNT, MPI_INT, rank, 0, children, &request);
  // Rank 1's message must move while it waits among the parents.
  for (int child = 0; rank == 0 && child < 2; ++child)
    MPI_Recv(NULL, 0, MPI_INT, child, 1, children, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_disconnect(&children);
}

static void meet_through_port(int rank) {
#ifndef LATE
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm other;
  int met = -1;
  if (rank == 0)
    MPI_Open_port(MPI_INFO_NULL, port);
  MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
  (rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0,
                                                   MPI_COMM_SELF, &other);
  MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &met, 1, MPI_INT, 0, 0, other,
               MPI_STATUS_IGNORE);
  printf("parent %d met %d\n", rank, met);
  MPI_Comm_disconnect(&other);
#endif
}

int main(int argc, char **argv) {
  int rank, size;
  MPI_Comm parent;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) {
    be_child(parent, rank, size);
  } else {
    spawn_children(argv[0], rank);
    meet_through_port(rank);
  }
  return MPI_Finalize();
}
