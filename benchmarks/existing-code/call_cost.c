/* The time of an MPI call that does almost nothing, and of a message to the
   caller itself. */

#include <mpi.h>
#include <stdio.h>

enum { Calls = 200000 };

int main(int argc, char **argv) {
  int rank, received;
  MPI_Init(&argc, &argv);
  const double start = MPI_Wtime();
  for (int call = 0; call < Calls; ++call)
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double middle = MPI_Wtime();
  for (int call = 0; call < Calls; ++call)
    MPI_Sendrecv(&call, 1, MPI_INT, rank, 0, &received, 1, MPI_INT, rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1)
    printf("MPI_Comm_rank %f\nMPI_Sendrecv %f\n",
           (middle - start) * 1e9 / Calls,
           (MPI_Wtime() - middle) * 1e9 / Calls);
  return MPI_Finalize();
}
