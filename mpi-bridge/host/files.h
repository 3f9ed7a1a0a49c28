// Handles of files, and what Weft's files need from the library. Any thread may call anything.
//
// The library's MPI_File is a pointer. Weft's is odd, and holds a number. That number is also the
// Fortran handle, and names the file where an error's scope is an int.
#pragma once

#include "host/handles.h"

namespace weft {

// Weft's files are numbered after this, which as a scope means MPI_FILE_NULL. The library's Fortran
// handles count from 0, and none of its int handles has this kind.
inline constexpr int file_numbers = 0x10000000;

inline bool is_weft_file(MPI_File file) {
  return (reinterpret_cast<std::uintptr_t>(file) & 1) != 0;
}

// Takes one of Weft's, or MPI_FILE_NULL.
inline int file_number(MPI_File file) {
  return file == MPI_FILE_NULL ? file_numbers
                               : static_cast<int>(reinterpret_cast<std::uintptr_t>(file) >> 1);
}

inline MPI_File file_handle(int number) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto odd = reinterpret_cast<MPI_File>(static_cast<std::uintptr_t>(number) << 1 | 1);
  return number == file_numbers ? MPI_FILE_NULL : odd;
}

namespace host {

// The process's handler of MPI_FILE_NULL.
MPI_Errhandler default_file_handler();

// What MPI_File_get_view returns: a predefined type itself, else a committed copy.
MPI_Datatype copy_for_user(MPI_Datatype type, bool is_predefined);

} // namespace host
} // namespace weft
