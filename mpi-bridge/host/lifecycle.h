// Starting and ending the library.
#pragma once

namespace weft::host {

// Starts it at MPI_THREAD_MULTIPLE, and fills `process` in. `required` is the level that the
// program asked for.
void start_library(int *argc, char ***argv, int required);
// Returns what MPI_Finalize is to return.
int finalize_library();

// Whether something has called the library's own MPI_Init.
bool is_library_initialized();

// Ends all processes with this status. The caller has said why.
[[noreturn]] void abort_job(int status);

} // namespace weft::host
