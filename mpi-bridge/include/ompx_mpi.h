/* Weft's functions for OpenMP threads that are MPI ranks. */

#ifndef OMPX_MPI_H
#define OMPX_MPI_H

#include <mpi.h>
#include <omp.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The team's communicator. In a region without the mpi clause, the first call
   makes it over MPI_COMM_WORLD, which keeps its usual meaning. */
MPI_Comm ompx_mpi_comm(void);

/* The same over another parent. */
MPI_Comm ompx_mpi_comm_from(MPI_Comm parent);

/* A handle for the parent of a thread communicator, valid inside the region. */
MPI_Comm ompx_mpi_parent(MPI_Comm comm);

/* Takes the requests over and fulfils the event when they are complete. */
int ompx_mpi_detach(int n, MPI_Request *requests, omp_event_handle_t event);

/* The calling rank's value of a counter that WEFT_STATS reports, such as
   "items_searched"; -1 if there is none of that name or WEFT_STATS is not set. */
long long ompx_mpi_counter(const char *name);

/* What the mpi clause is lowered to: the next team that the calling thread
   forks becomes a communicator. `where` is a literal, "file:line". */
void ompx_mpi_push_clause(MPI_Comm parent, int uniform, const char *where);

#ifdef __cplusplus
}
#endif

#endif
