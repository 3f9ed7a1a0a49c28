#include "host/files.h"

#include "host/mpich.h"

namespace weft::host {

MPI_Errhandler default_file_handler() {
  MPI_Errhandler handler = MPI_ERRORS_RETURN;
  after_call(call_serialized(mpich.File_get_errhandler, MPI_FILE_NULL, &handler));
  return handler;
}

MPI_Count external32_size(MPI_Datatype type) {
  const MpichErrorsReturn quietly;
  MPI_Count size = 0;
  check(mpich.Pack_external_size_c("external32", 1, type, &size));
  return size;
}

void pack_external32(const void *memory, MPI_Count count, MPI_Datatype type,
                     std::span<std::byte> stored) {
  const MpichErrorsReturn quietly;
  MPI_Count position = 0;
  check(mpich.Pack_external_c("external32", memory, count, type, stored.data(),
                              static_cast<MPI_Count>(stored.size()), &position));
}

void unpack_external32(std::span<const std::byte> stored, void *memory, MPI_Count count,
                       MPI_Datatype type) {
  const MpichErrorsReturn quietly;
  MPI_Count position = 0;
  check(mpich.Unpack_external_c("external32", stored.data(), static_cast<MPI_Count>(stored.size()),
                                &position, memory, count, type));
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
