// Each mistake ends the job with its cause. "none" makes no mistake.
// RUN: %weftcc %s -o %t
// RUN: %weftrun -n 2 -t 2 %t none 2>&1 | FileCheck %s --check-prefix=NONE
// RUN: fails() { not %weftrun -n $1 -t 2 %t $2 2>&1 | FileCheck %s --check-prefix=$2 --implicit-check-not=Segmentation; }
// RUN: for case in EARLY LATE INSIDE NULL JUNK RANK TAG NEGATIVE TYPE STALE OTHERS PENDING OUTSIDE UNSTARTED TRUNCATED SPAWN; do fails 1 $case || exit; done
// RUN: for case in INTER SKIPS SKIPS_LATER UNEQUAL UNEQUAL_NEW UNEQUAL_KNOWN UNEQUAL_SILENT; do fails 2 $case || exit; done
// RUN: env WEFT_VCIS=many not %run %t none 2>&1 | FileCheck %s --check-prefix=SETTING

// NONE-COUNT-2: survived
// EARLY: weft: the region at {{.*}}mistakes.c:{{[0-9]+}}: MPI_Init has not been called
// LATE: weft: the region at {{.*}}: MPI_Finalize has been called
// INSIDE: weft: MPI_Finalize is called inside the region at
// NULL: the parent communicator is MPI_COMM_NULL
// JUNK: the parent, 0x4d2, is not a communicator
// INTER: the parent is an intercommunicator
// RANK: weft: rank {{[01]}}: MPI_Send: destination 2 is outside 0..1 (1 process × 2 threads)
// TAG: MPI_Send: tag -5 is outside 0..
// NEGATIVE: MPI_Recv: count -1 is negative
// TYPE: MPI_Send: the datatype is MPI_DATATYPE_NULL
// STALE: MPI_Wait: {{.*}} is not a request, or has been completed or freed already
// OTHERS: MPI_Barrier: communicator {{.*}} belongs to its rank 0
// PENDING: ends, but a request is still incomplete: a receive from rank 0 with tag 3
// OUTSIDE: MPI_Barrier: a thread communicator is used outside its region
// UNSTARTED: MPI_Barrier: the thread communicator is not active on this thread
// TRUNCATED: MPI_Recv: message truncated: rank {{[01]}} sent 8 bytes with tag 0, but the buffer holds 4
// SPAWN: MPI_Comm_spawn: not supported on thread communicators
// SKIPS: process 0 has reached MPI_Finalize, but process 1 waits to enter a region
// SKIPS_LATER: process 0 has reached MPI_Finalize, but process 1 waits inside a region
// UNEQUAL: the `uniform` promise is broken: the parent's rank 0 has 1 threads, but its rank 1 has 2
// UNEQUAL_NEW: the `uniform` promise is broken{{.*}} process 0 has 1 threads, but process 1 has 3
// UNEQUAL_KNOWN: the `uniform` promise is broken
// UNEQUAL_SILENT: the `uniform` promise is broken{{.*}} had teams of different sizes
// SETTING: weft: WEFT_VCIS=many is not valid; allowed: a whole number from 1 to 4096

#include "scenarios.h"

static const char *mistake;
static int is(const char *name) { return strcmp(mistake, name) == 0; }

static void region(MPI_Comm parent, int threads, int talks) {
#pragma omp parallel mpi(uniform : parent) num_threads(threads)
  if (talks)
    MPI_Barrier(parent);
}

static void in_a_region(MPI_Comm *shared) {
  const Place me = place_in(WORLD);
  int values[2] = {0};
  MPI_Request request, copy;
  MPI_Comm own;
  MPI_Comm_dup(WORLD, &own);
  if (omp_get_thread_num() == 0)
    *shared = own;
  MPI_Barrier(WORLD);
  MPI_Barrier(is("OTHERS") ? *shared : own);
  MPI_Send(values, is("TRUNCATED") ? 2 : 1,
           is("TYPE") ? MPI_DATATYPE_NULL : MPI_INT,
           is("RANK") ? me.size : me.rank, is("TAG") ? -5 : 0, WORLD);
  MPI_Recv(values, is("NEGATIVE") ? -1 : 1, MPI_INT, me.rank, 0, WORLD,
           NO_STATUS);
  MPI_Irecv(values, 1, MPI_INT, is("PENDING") ? 0 : MPI_PROC_NULL, 3, WORLD,
            &request);
  copy = request;
  if (!is("PENDING"))
    MPI_Wait(&request, NO_STATUS);
  if (is("STALE"))
    MPI_Wait(&copy, NO_STATUS);
  if (is("SPAWN"))
    MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &own,
                   MPI_ERRCODES_IGNORE);
  if (is("INSIDE"))
    MPI_Finalize();
}

static void between_processes(int process) {
  MPI_Comm inter;
  if (is("INTER")) {
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - process, 0, &inter);
    region(inter, 2, 1);
  }
  if (is("SKIPS") && process == 0)
    MPI_Finalize();
  region(WORLD, is("UNEQUAL") ? 1 + process : 1, 1);
  region(WORLD, 2, 1);
  if (is("SKIPS_LATER") && process == 1)
    region(WORLD, 2, 1);
  if (is("SKIPS_LATER"))
    MPI_Finalize();
  if (is("UNEQUAL_NEW"))
    region(WORLD, 1 + 2 * process, 1);
  if (is("UNEQUAL_KNOWN") || is("UNEQUAL_SILENT"))
    region(WORLD, 1 + process, is("UNEQUAL_KNOWN"));
}

int main(int argc, char **argv) {
  MPI_Comm comm;
  mistake = argv[1];
  if (is("EARLY"))
    region(WORLD, 2, 1);
  MPI_Init(&argc, &argv);
  if (is("NULL") || is("JUNK"))
    region(is("NULL") ? MPI_COMM_NULL : 1234, 2, 1);
  between_processes(place_in(WORLD).rank);
#pragma omp parallel mpi
  in_a_region(&comm);
  if (is("UNSTARTED"))
    MPIX_Threadcomm_init(WORLD, 2, &comm);
  if (is("OUTSIDE") || is("UNSTARTED"))
    MPI_Barrier(comm);
  MPI_Finalize();
  if (is("LATE"))
    region(WORLD, 2, 1);
  puts("survived");
}
