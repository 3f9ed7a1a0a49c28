// The MPIX_Threadcomm_* calls, for OpenMP teams and for any other threads.
#pragma once

#include <mpi.h>

namespace weft {

MPI_Comm init_threadcomm(MPI_Comm parent, int threads);
void start_threadcomm(MPI_Comm handle);
void finish_threadcomm(MPI_Comm handle);
void free_threadcomm(MPI_Comm handle);

} // namespace weft
