// Reserving VCIs leaves the program's own use of MPICH intact, over TCP too.
// RUN: %weftcc %s -o %t
// RUN: export MPIR_CVAR_CH4_RESERVE_VCIS=1
// RUN: %in_layouts 2x2 %t
// RUN: env MPIR_CVAR_NOLOCAL=1 UCX_TLS=tcp,self %in_layouts "2x2 3x3" %t

#include "scenarios.h"

int main(void) {
  MPI_Init(NULL, NULL);
  const Place me = place_in(WORLD);
  int value = -1;
  MPI_Win window;
  MPIX_Stream own;
  MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&me.rank, 1, MPI_INT, me.next, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  EXPECT(value == me.previous);
  MPI_Win_free(&window);
  MPIX_Stream_create(MPI_INFO_NULL, &own);
  MPIX_Stream_free(&own);
  MPI_Finalize();
  if (me.rank == 0)
    printf("done on %d ranks\n", me.size * omp_get_max_threads());
}
