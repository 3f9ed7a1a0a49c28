// However a job starts, it runs or ends with the cause.
// RUN: %weftcc %s -o %t
// RUN: %mpicc -DPLAIN %s -o %t.plain
// RUN: export MPIR_CVAR_NOLOCAL=1 WEFT_STATS=json:/dev/null

// RUN: %in_layouts 2x2 %t tools
// RUN: %in_layouts 2x2 %t session
// RUN: %weftrun -pmi-port -n 1 -t 1 %t : -n 1 -t 3 %t | FileCheck %s
// CHECK: done on 4 ranks

// RUN: env WEFT_NETWORK=streams %weftrun -pmi-port -n 1 -t 1 %t : -n 1 -t 3 %t | FileCheck %s
// RUN: env WEFT_NETWORK=streams %weftrun -n 2 -t 2 %t tools shares 2>&1 | FileCheck %s --check-prefix=LATE
// LATE: warning: each process has 1 of the 2 VCIs{{.*}}MPI_T or a session
// LATE: done on 4 ranks

// RUN: not %weftrun -n 1 -env WEFT_VCIS x %t : -n 1 %t 2>&1 | FileCheck %s --check-prefix=SETTING
// SETTING: weft: {{.*}}WEFT_VCIS=x is not valid
// RUN: not %weftrun -n 1 -env WEFT_NETWORK mpi %t : -n 1 %t 2>&1 | FileCheck %s --check-prefix=DIFFERENT
// DIFFERENT: weft: {{.*}}the processes differ in WEFT_NETWORK

// RUN: not %weftrun -n 1 %t : -n 1 %t.plain 2>&1 | FileCheck %s --check-prefix=PLAIN
// RUN: env WEFT_TIMEOUT=2 not %weftrun -pmi-port -n 1 %t : -n 1 %t.plain 2>&1 | FileCheck %s --check-prefix=PLAIN
// RUN: env WEFT_NETWORK=streams not %weftrun -n 1 %t : -n 1 %t.plain 2>&1 | FileCheck %s --check-prefix=STREAMS
// PLAIN: weft: {{.*}}process 1 {{.*}}is not linked with Weft
// With unequal streams, MPICH's own start may fail first.
// STREAMS: {{is not linked with Weft|MPI_Init.* failed}}

// RUN: env WEFT_TIMEOUT=2 not %weftrun -n 1 %t : -n 1 true 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: weft: MPI_Init has not returned within WEFT_TIMEOUT: another process has ended

#include "scenarios.h"

#ifdef PLAIN

int main(void) {
  MPI_Init(NULL, NULL);
  pause();
}

#else

int main(int argc, char **argv) {
  int level;
  MPI_Session session = MPI_SESSION_NULL;
  if (argc > 1 && strcmp(argv[1], "tools") == 0)
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
  if (argc > 1 && strcmp(argv[1], "session") == 0)
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Init(NULL, NULL);
  const int process = rank_in(WORLD);
#pragma omp parallel mpi
  {
    const Place me = place_in(WORLD);
    // Ranks 0 and 3 are in different processes, whatever the teams' sizes.
    const int peer = process == 0 ? 3 : 0;
    int ranks = 1;
    MPI_Request request;
    MPI_Isend(&me.rank, 1, MPI_INT, peer, 0, WORLD, &request);
    MPI_Wait(&request, NO_STATUS);
    char name[16];
    sprintf(name, "vci.%d", argc > 2 ? 0 : omp_get_thread_num());
    EXPECT(ompx_mpi_counter(name) > 0);
    for (int left = me.size - omp_get_num_threads();
         me.rank == 3 - peer && left > 0; --left)
      MPI_Recv(&level, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, NO_STATUS);
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, WORLD);
    EXPECT_EQUAL(ranks, 4);
    report_rank_done();
  }
  if (session != MPI_SESSION_NULL)
    MPI_Session_finalize(&session);
  return finish_job();
}

#endif
