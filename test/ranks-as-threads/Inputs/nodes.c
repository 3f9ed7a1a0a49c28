// Says where each rank stands on its node, which the launcher's variables must
// agree with.
#include "expect.h"

#include <mpi.h>

int main(int argc, char **argv) {
  int rank, place, ranks;
  MPI_Comm node;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                      &node);
  MPI_Comm_rank(node, &place);
  MPI_Comm_size(node, &ranks);
  EXPECT_EQUAL(atoi(getenv("MPI_LOCALRANKID")), place);
  EXPECT_EQUAL(atoi(getenv("MPI_LOCALNRANKS")), ranks);
  printf("%d is %d of %d on its node\n", rank, place, ranks);
  MPI_Comm_free(&node);
  return MPI_Finalize();
}
