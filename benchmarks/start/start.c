/* The least that a job does; the driver times it from launch to exit. */

#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
#pragma omp parallel mpi
  {
    const int one = 1;
    int ranks = 0;
    MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("one of %d ranks\n", ranks);
  }
  return MPI_Finalize();
}
