// The least that a job does in C++; the driver times it from launch to exit.

#include <iostream>
#include <mpi.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const int one = 1;
  int ranks = 0;
  MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  std::cout << "one of " + std::to_string(ranks) + " ranks\n";
  return MPI_Finalize();
}
