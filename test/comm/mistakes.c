// A mistake ends the job with one line that names the rank, the call and the
// cause.
//
// RUN: %weftcc %s -o %t
// RUN: %weftrun -n 2 -t 2 %t none 2>&1 | FileCheck %s --check-prefix=NONE
// NONE-NOT: weft:
// NONE: finished
// RUN: not %weftrun -n 2 -t 2 %t send 2>&1 | FileCheck %s --check-prefix=SEND
// SEND: weft: rank 2: MPI_Send: destination 4 is outside 0..3 (2 processes × 2 threads)
// RUN: not %weftrun -t 3 %t type 2>&1 | FileCheck %s --check-prefix=TYPE
// TYPE: weft: rank 2: MPI_Type_contiguous: {{.*[Nn]egative count}}
// RUN: not %weftrun -t 3 %t null 2>&1 | FileCheck %s --check-prefix=NULL
// NULL: weft: rank 2: MPI_Barrier: {{.*[Nn]ull communicator}}
// RUN: not %weftrun -t 3 %t free 2>&1 | FileCheck %s --check-prefix=FREE
// FREE: weft: rank 2: MPI_Comm_free: a team's own communicator cannot be freed
// RUN: not %weftrun -t 3 %t shared 2>&1 | FileCheck %s --check-prefix=SHARED
// SHARED: weft: rank 2: MPI_Barrier: communicator {{.*}} belongs to its rank 0
// RUN: not %weftrun -t 3 %t early 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: weft: rank 2: MPI_Barrier: communicator {{.*}} complete its MPI_Comm_idup first
// RUN: not %weftrun -t 3 %t mixed 2>&1 | FileCheck %s --check-prefix=MIXED
// MIXED: weft: rank 2: MPI_Group_union: group {{.*}} holds processes, and cannot be mixed
// RUN: not %weftrun -t 3 %t parent 2>&1 | FileCheck %s --check-prefix=PARENT
// PARENT: weft: rank 2: MPI_Comm_create: the group holds thread ranks, but the communicator holds
// RUN: not %weftrun -t 3 %t leader 2>&1 | FileCheck %s --check-prefix=LEADER
// LEADER: weft: rank 2: MPI_Intercomm_create: remote leader 2 is a member of the local group
// RUN: not %weftrun -t 3 %t connect 2>&1 | FileCheck %s --check-prefix=CONNECT
// CONNECT: weft: rank 2: MPI_Comm_connect: not supported on thread communicators: thread ranks cannot

#include "Inputs/members.h"

#include <ompx_mpi.h>

static MPI_Group processes;
static MPI_Comm rank_zeros_copy;

static void make_mistake(const char *name) {
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Group threads;
  MPI_Comm_group(comm, &threads);
  int handle = 0;
  if (strcmp(name, "send") == 0)
    MPI_Send(NULL, 0, MPI_INT, 4, 0, comm);
  if (strcmp(name, "type") == 0)
    MPI_Type_contiguous(-1, MPI_INT, &handle);
  if (strcmp(name, "null") == 0)
    MPI_Barrier(MPI_COMM_NULL);
  if (strcmp(name, "free") == 0)
    MPI_Comm_free(&comm);
  if (strcmp(name, "shared") == 0)
    MPI_Barrier(rank_zeros_copy);
  if (strcmp(name, "early") == 0 &&
      MPI_Comm_idup(MPI_COMM_WORLD, &comm, &handle) == MPI_SUCCESS)
    MPI_Barrier(comm);
  if (strcmp(name, "mixed") == 0)
    MPI_Group_union(threads, processes, &handle);
  if (strcmp(name, "parent") == 0)
    MPI_Comm_create(ompx_mpi_parent(comm), threads, &handle);
  if (strcmp(name, "leader") == 0)
    MPI_Intercomm_create(MPI_COMM_SELF, 0, comm, 2, 0, &handle);
  if (strcmp(name, "connect") == 0)
    MPI_Comm_connect("unused", MPI_INFO_NULL, 0, comm, &handle);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_group(MPI_COMM_WORLD, &processes);
#pragma omp parallel mpi
  {
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    if (rank_in(copy) == 0)
      rank_zeros_copy = copy;
    MPI_Barrier(copy);
    if (rank_in(copy) == 2)
      make_mistake(argv[1]);
    MPI_Barrier(copy);
  }
  puts("finished");
  return MPI_Finalize();
}
