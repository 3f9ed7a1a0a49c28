#include <mpi.h>
#include <stdio.h>

int add(int amount);

int main(int argc, char **argv) {
  int rank, all;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int mine = add(rank);
  MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("rank %d: mine %d, all %d\n", rank, add(0), all);
  MPI_Finalize();
}
