// Messages move although their VCI's thread computes or has left its region.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts 2x2 %t
// RUN: env MPIR_CVAR_NOLOCAL=1 WEFT_VCIS=1 %in_layouts 2x2 %t
// RUN: env MPIR_CVAR_NOLOCAL=1 WEFT_NETWORK=mpi %in_layouts 2x2 %t
// RUN: env MPIR_CVAR_NOLOCAL=1 WEFT_NETWORK=ofi FI_PROVIDER=tcp %in_layouts 2x2 %t
// RUN: env MPIR_CVAR_NOLOCAL=1 UCX_TLS=tcp,self %in_layouts 2x2 %t

#include "scenarios.h"

#include <stdatomic.h>

enum { count = 500000 };

// Ranks 0 and 2 make no MPI call until ranks 1 and 3 are through.
static void neighbour_computes(void) {
  atomic_int finished = 0;
#pragma omp parallel mpi
  {
    const Place me = place_in(WORLD);
    int *values = make_ints(count, me.rank);
    if (me.rank % 2) {
      MPI_Sendrecv_replace(values, count, MPI_INT, me.rank ^ 2, 0, me.rank ^ 2,
                           0, WORLD, NO_STATUS);
      EXPECT(are_ints(values, count, me.rank ^ 2));
      finished = 1;
    }
    while (!finished)
      usleep(100);
    free(values);
  }
}

// Process 0 is past the region, and blocked in MPICH, when it is needed.
static void sender_has_left(void) {
  static int kept[count]; // no call shows when the freed receive is done
#pragma omp parallel mpi(uniform : WORLD)
  {
    const Place me = place_in(WORLD);
    int *values = make_ints(count, me.rank);
    MPI_Request request;
    if (me.rank == 0) {
      MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
      MPI_Bsend(values, count, MPI_INT, 3, 0, WORLD);
      MPI_Irecv(kept, count, MPI_INT, 3, 1, WORLD, &request);
      MPI_Request_free(&request);
    } else if (me.rank == 3) {
      usleep(200000);
      MPI_Ssend(values, count, MPI_INT, 0, 1, WORLD);
      MPI_Recv(values, count, MPI_INT, 0, 0, WORLD, NO_STATUS);
      EXPECT(are_ints(values, count, 0));
    }
    free(values);
  }
  MPI_Barrier(WORLD);
}

// The receiving rank is inside a call on the process-level parent.
static void receiver_is_in_mpich(void) {
#pragma omp parallel mpi
  {
    const Place me = place_in(WORLD);
    int value = me.rank;
    MPI_Request request = MPI_REQUEST_NULL;
    if (me.rank == 0)
      MPI_Irecv(&value, 1, MPI_INT, 2, 0, WORLD, &request);
    if (me.rank == 2)
      MPI_Ssend(&value, 1, MPI_INT, 0, 0, WORLD);
    if (me.rank % 2 == 0)
      MPI_Barrier(ompx_mpi_parent(WORLD));
    MPI_Wait(&request, NO_STATUS);
    EXPECT(me.rank != 0 || value == 2);
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
  neighbour_computes();
  sender_has_left();
  receiver_is_in_mpich();
  const int speaks = place_in(WORLD).rank == 0;
  MPI_Finalize();
  if (speaks)
    puts("done on 4 ranks");
}
