// Each thread's traffic uses its own VCI; beyond their number, threads
// share.
// RUN: %weftcc %s -o %t
// RUN: export WEFT_STATS=json:%t.json MPIR_CVAR_NOLOCAL=1
// RUN: %weftrun -n 2 -t 3 %t | sort | FileCheck %s --check-prefix=OWN
// RUN: %python -m json.tool --json-lines --compact %t.json | sort | FileCheck %s --check-prefix=JSON
// RUN: env WEFT_NETWORK=streams %weftrun -n 2 -t 3 %t | sort | FileCheck %s --check-prefix=OWN
// RUN: env WEFT_VCIS=2 %weftrun -n 2 -t 4 %t | sort | FileCheck %s --check-prefix=SHARED
// RUN: env WEFT_VCI_POLICY=round-robin WEFT_VCIS=2 %weftrun -n 2 -t 1 %t | sort | FileCheck %s --check-prefix=ROUND
// RUN: %weftrun -n 1 -t 2 %t | sort | FileCheck %s --check-prefix=NONE
// RUN: env MPIR_CVAR_NOLOCAL=0 %weftrun -n 2 -t 1 %t | sort | FileCheck %s --check-prefix=NONE
// RUN: grep '"rank": 1, "process": 1, .*"inline_messages": 100, .*"vci_eager_messages": 0,' %t.json
// RUN: env WEFT_STATS=json %weftrun -n 1 -t 2 %t 2>&1 | grep '"rank": 1, "process": 0, "thread": 1, "inline_messages": 100,'
// RUN: %mpiexec -n 1 env WEFT_VCIS=2 OMP_NUM_THREADS=2 %t : -n 1 env WEFT_VCIS=3 OMP_NUM_THREADS=2 %t 2>&1 | sort | FileCheck %s --check-prefix=SETTLED

// OWN:      rank 0 used: 0;
// OWN-NEXT: rank 1 used: 1;
// OWN-NEXT: rank 2 used: 2;
// OWN-NEXT: rank 3 used: 0;
// OWN-NEXT: rank 4 used: 1;
// OWN-NEXT: rank 5 used: 2;
// JSON: {"rank":0,"process":0,"thread":0,"inline_messages":0,{{.*}}"vci_eager_messages":100,"vci_eager_bytes":400,
// JSON: {"rank":5,"process":1,"thread":2,{{.*}}"vci.0":0,"vci.1":0,"vci.2":100,
// SHARED:      rank 0 used: 0;
// SHARED-NEXT: rank 1 used: 1;
// SHARED-NEXT: rank 2 used: 0;
// SHARED-NEXT: rank 3 used: 1;
// ROUND-COUNT-2: used: 0 1;
// NONE-COUNT-2: used:;
// SETTLED: rank 3 used: 1;
// SETTLED: WEFT_VCIS=2, but another process asks for 3 VCIs; all use 3

#include "scenarios.h"

int main(void) {
  MPI_Init(NULL, NULL);
#pragma omp parallel mpi
  {
    const Place me = place_in(WORLD);
    // The mirror image: a thread with another number, in the other process.
    const int peer = me.size - 1 - me.rank;
    for (int round = 0, value; round < 100; ++round) {
      MPI_Sendrecv(&round, 1, MPI_INT, peer, 0, &value, 1, MPI_INT, peer, 0,
                   WORLD, NO_STATUS);
      EXPECT(value == round);
    }
    char used[64] = "", name[16];
    for (int vci = 0; vci < 8; ++vci) {
      sprintf(name, "vci.%d", vci);
      if (ompx_mpi_counter(name) > 0)
        sprintf(used + strlen(used), " %d", vci);
    }
    printf("rank %d used:%s;\n", me.rank, used);
  }
  MPI_Finalize();
}
