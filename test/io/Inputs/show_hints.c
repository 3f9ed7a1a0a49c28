// Prints the hints that its arguments name, as rank 1 has them. The program
// itself sets cb_nodes to 1.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int rank, found;
  MPI_Info info;
  MPI_File file;
  MPI_Init(&argc, &argv);
  if (getenv("OWN_HINTS"))
    setenv("ROMIO_HINTS", getenv("OWN_HINTS"), 1);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Info_create(&info);
  MPI_Info_set(info, "cb_nodes", "1");
  MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_RDWR, info, &file);
  MPI_Info_free(&info);
  MPI_File_get_info(file, &info);
  for (int at = 1; at < argc && rank == 1; ++at) {
    char value[MPI_MAX_INFO_VAL] = "";
    MPI_Info_get(info, argv[at], sizeof value - 1, value, &found);
    printf("%s%c", value, at + 1 < argc ? ' ' : '\n');
  }
  MPI_Info_free(&info);
  MPI_File_close(&file);
  return MPI_Finalize();
}
