/* An ordinary MPI program that starts, talks to its neighbors once and ends.
   With an argument it reports the job's memory too. */

#include "memory.h"

int main(int argc, char **argv) {
  static int rank, size, left;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &left, 1, MPI_INT,
               (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  const double memory = argc > 1 ? job_pss() : 0;
  if (rank == 0)
    printf("ranks %d\npss_mib %f\n", size, memory);
  MPI_Finalize();
  return (left + 1) % size != rank;
}
