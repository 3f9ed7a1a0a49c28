// What the first rank finds out about its program.

#pragma once

#include "loader/launch.h"

namespace weft::ranks {

// Whether the program, or a library that it has loaded, names a function that starts MPI.
bool refers_to_mpi();

// Refuses a program that cannot run as ranks.
void check_program();

void describe_program(Origin &origin, const Mapping &host_program);

// This library's file, and the directory of libweft.so.
const char *weft_library_path();
const char *weft_library_directory();

} // namespace weft::ranks
