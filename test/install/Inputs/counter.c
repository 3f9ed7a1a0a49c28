// An ordinary MPI program with a global, and a pragma that needs no OpenMP.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank;

int main(int argc, char **argv) {
  int size = 0;
  int threads = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Barrier(MPI_COMM_WORLD);
#pragma omp parallel num_threads(3) reduction(+ : threads)
  threads++;
  printf("rank %d of %d\n", rank, size);
  fprintf(stderr, "%d threads\n", threads);
  MPI_Finalize();
  return argc > 1 && size != strtol(argv[1], NULL, 10);
}
