#include "host/files.h"

#include "host/mpich.h"

namespace weft::host {

MPI_Errhandler default_file_handler() {
  MPI_Errhandler handler = MPI_ERRORS_RETURN;
  after_call(call_serialized(mpich.File_get_errhandler, MPI_FILE_NULL, &handler));
  return handler;
}

MPI_Datatype copy_for_user(MPI_Datatype type, bool is_predefined) {
  if (is_predefined)
    return type;
  // MPI_Type_dup would run the callbacks of its attributes.
  const MpichErrorsReturn quietly;
  MPI_Datatype copy = MPI_DATATYPE_NULL;
  check(mpich.Type_contiguous(1, type, &copy));
  check(mpich.Type_commit(&copy));
  return copy;
}

// The generator makes only the entry points that return an error code.
#pragma GCC visibility push(default)
extern "C" {

MPI_Fint PMPI_File_c2f(MPI_File file) {
  return is_weft_file(file) ? file_number(file) : mpich.File_c2f(file);
}

MPI_File PMPI_File_f2c(MPI_Fint file) {
  return is_weft_handle(file, file_numbers) ? file_handle(file) : mpich.File_f2c(file);
}

MPI_File PMPI_File_fromint(int file) {
  return is_weft_handle(file, file_numbers) ? file_handle(file) : mpich.File_fromint(file);
}

[[gnu::weak, gnu::alias("PMPI_File_c2f")]] MPI_Fint MPI_File_c2f(MPI_File file);
[[gnu::weak, gnu::alias("PMPI_File_f2c")]] MPI_File MPI_File_f2c(MPI_Fint file);
[[gnu::weak, gnu::alias("PMPI_File_fromint")]] MPI_File MPI_File_fromint(int file);
}
#pragma GCC visibility pop

} // namespace weft::host
