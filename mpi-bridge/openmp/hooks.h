// The connection to the libomp fork.
#pragma once

#include "runtime/parent.h"

#include <kmp_hooks.h>

namespace weft {

// Null if the program runs without the fork. Set by connect_openmp.
inline constinit const kmp_hooks_services_t *openmp = nullptr;

void connect_openmp();

// Ends the job with the reason if MPI is not running or the fork is not in use.
void require_fork(const char *what, MPI_Comm parent = MPI_COMM_NULL);

// The next team that the calling thread forks becomes a communicator.
void push_clause(MPI_Comm parent, bool uniform, const char *where);

// Lets other threads act as the calling thread's ranks.
void share_current_ranks();

} // namespace weft
