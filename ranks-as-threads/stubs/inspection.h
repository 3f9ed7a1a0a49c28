// What the libraries that are loaded tell of the program. None of this needs a constructor to have
// run.

#pragma once

namespace weft::ranks {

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
