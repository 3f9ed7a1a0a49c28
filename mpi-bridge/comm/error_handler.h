// Error handlers of thread communicators and their windows. Any thread may call anything.
#pragma once

#include "base/error.h"
#include "host/error_handlers.h"

#include <mpi.h>

namespace weft {

class Comm;

using host::ErrorScope;

// Such as "rank 3", or "process 1" outside regions.
std::string caller_name();

// Returns `handler` if it may be set on such an object; else throws.
MPI_Errhandler checked_handler(ObjectKind kind, MPI_Errhandler handler);

constexpr MPI_Errhandler or_fatal(MPI_Errhandler handler) {
  return handler == MPI_ERRHANDLER_NULL ? MPI_ERRORS_ARE_FATAL : handler;
}

// The one that was set or inherited, else for a team its parent's current one, else null.
MPI_Errhandler chosen_handler(const Comm &comm);
// The same, with MPI_ERRORS_ARE_FATAL for null.
MPI_Errhandler handler_of(const Comm &comm);

// For an error that belongs to no object: the rank's MPI_COMM_SELF if a handler was set there, else
// its team, else the process's.
ErrorScope default_scope();
ErrorScope scope_of(const Comm &comm);

// Ends the job, or returns the code for the user, which the user's function may have changed.
int invoke_handler(ErrorScope scope, const char *call, const Error &error);
// MPI_Comm_call_errhandler and MPI_Win_call_errhandler.
void call_handler(ErrorScope scope, const char *call, int code);

// From now on, errors that the library raises on no object reach the handler of the calling rank.
void route_host_errors_to_ranks();

} // namespace weft
