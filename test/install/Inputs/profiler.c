#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int barriers;

int MPI_Barrier(MPI_Comm comm) {
  int rank;
  PMPI_Comm_rank(comm, &rank);
  printf("profiler: barrier on rank %d\n", rank);
  ++barriers;
  return PMPI_Barrier(comm);
}

int MPI_Finalize(void) {
  int process;
  PMPI_Comm_rank(MPI_COMM_WORLD, &process);
  printf("profiler: process %d made %d barriers\n", process, barriers);
  return PMPI_Finalize();
}
