// What the libraries that are loaded tell of the program. None of this needs a constructor to have
// run.

#pragma once

#include <cstddef>
#include <link.h>

namespace weft::ranks {

// An entry of a library's dynamic section, or 0.
std::size_t dynamic_value(const link_map &library, long tag);

template <class T> const T *dynamic_table(const link_map &library, long tag) {
  const std::size_t start = dynamic_value(library, tag);
  // The loader relocates only some entries, and none that are read-only, as in the vDSO.
  return reinterpret_cast<const T *>(start != 0 && start < library.l_addr ? start + library.l_addr
                                                                          : start);
}

// A sanitizer replaces the C library's functions, and would itself start only later.
void start_sanitizer();

// Whether the program or one of its libraries refers to a function that starts MPI.
bool starts_mpi();
bool is_python();
// Linked with weftcc --ranks-as-threads.
bool is_recompiled();
// Whether the program itself calls dlopen, as an interpreter does.
bool opens_libraries();

// Ends the process if it uses an MPI with another ABI.
void require_mpich_abi();

// Why ranks of this program would not be exact in one address space, or null.
const char *obstacle_to_sharing(const char *program);

const char *program_path();
// Of this library.
const char *weft_library_path();
const char *weft_library_directory();

} // namespace weft::ranks
