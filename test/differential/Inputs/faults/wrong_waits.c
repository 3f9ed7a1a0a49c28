// One call that waits where MPICH's does not, and one that does the opposite.
#include <mpi.h>

int MPI_Comm_set_info(MPI_Comm comm, MPI_Info info) { return PMPI_Barrier(comm); }

int MPI_Win_set_info(MPI_Win win, MPI_Info info) { return MPI_SUCCESS; }
