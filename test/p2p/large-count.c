// One message above 2 GiB. The sender's pages are nearly all untouched.
// RUN: %weftcc -O2 %s -o %t
// RUN: %in_layouts "1x2 2x1" %t

#include "scenarios.h"

static void above_two_gibibytes(Place me) {
  const MPI_Count size = ((MPI_Count)1 << 31) + 4097;
  char *bytes = calloc(size, 1);
  MPI_Status status;
  MPI_Count count;
  if (me.rank == 0) {
    bytes[0] = 1, bytes[size / 2] = 2, bytes[size - 1] = 3;
    MPI_Send_c(bytes, size, MPI_CHAR, 1, 0, WORLD);
  } else {
    MPI_Recv_c(bytes, size, MPI_CHAR, 0, 0, WORLD, &status);
    MPI_Get_count_c(&status, MPI_CHAR, &count);
    EXPECT(count == size && count_in(&status, MPI_CHAR) == MPI_UNDEFINED);
    EXPECT(bytes[0] == 1 && bytes[size / 2] == 2 && bytes[size - 1] == 3);
  }
  free(bytes);
}

SCENARIOS(above_two_gibibytes)
