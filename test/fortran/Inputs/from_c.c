#include <mpi.h>

// Whether Fortran's handles, its attribute and its file look right from C.
int c_sees(MPI_Fint comm, int key, int value, MPI_Fint file) {
  MPI_Aint *attribute;
  int found, last;
  MPI_Comm_get_attr(MPI_Comm_f2c(comm), key, (void *)&attribute, &found);
  MPI_File_read_at(MPI_File_f2c(file), 3 * sizeof last, &last, 1, MPI_INT,
                   MPI_STATUS_IGNORE);
  return found && *attribute == value && last == 3;
}
