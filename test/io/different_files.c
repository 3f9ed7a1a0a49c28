// Under ROMIO each rank can name a file of its own that exists, and so it can
// in an unchanged program. Their pieces are then never merged.
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread
// RUN: %weftcc --ranks-as-threads %s -o %t && rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: printf aa >0 && printf bb >1 && %weftrun -n 1 -t 2 %t
// RUN: cat 0 1 | grep -x 0ab1
#include <mpi.h>
#include <stddef.h>

int main(void) {
  int rank;
  MPI_File file;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char *name = rank ? "1" : "0";
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, rank, name, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  return MPI_Finalize();
}
