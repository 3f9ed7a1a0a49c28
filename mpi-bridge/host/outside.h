// Blocking calls outside regions, which poll for a moment before they wait in MPICH.
//
// MPICH yields the core on each turn of a wait. Sparing a short wait those system calls more than
// pays for the locks that MPICH takes at Weft's thread level.
#pragma once

#include <mpi.h>

namespace weft::outside {

int Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
         MPI_Status *status);
int Wait(MPI_Request *request, MPI_Status *status);
int Waitall(int count, MPI_Request *requests, MPI_Status *statuses);

} // namespace weft::outside
