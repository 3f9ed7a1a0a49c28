// Error handlers of thread communicators and their windows. Any thread may call anything.
//
// A handler is MPICH's handle, so that one serves process-level objects too. There is one for each
// of the user's functions, and it is never really freed: store and return handles without counting.
#pragma once

#include "base/error.h"
#include "comm/object_kind.h"

#include <mpi.h>

namespace weft {

class Comm;

// MPI_Comm_create_errhandler and MPI_Win_create_errhandler.
MPI_Errhandler handler_for(ObjectKind kind, MPI_Comm_errhandler_function *function);
// Whether handler_for made it.
bool is_lasting_handler(MPI_Errhandler handler);
// Returns `handler` if it may be set on such an object; else throws.
MPI_Errhandler checked_handler(ObjectKind kind, MPI_Errhandler handler);

// The one that was set or inherited, else for a team its parent's current one, else null.
MPI_Errhandler chosen_handler(const Comm &comm);
// The same, with MPI_ERRORS_ARE_FATAL for null.
MPI_Errhandler handler_of(const Comm &comm);

// MPI_Comm_get_errhandler and MPI_Comm_set_errhandler on a process-level communicator.
int get_process_handler(MPI_Comm comm, MPI_Errhandler *handler);
int set_process_handler(MPI_Comm comm, MPI_Errhandler handler);

// A handler, and the communicator or window that it is told of.
struct ErrorScope {
  MPI_Errhandler handler;
  int handle;
};

// For an error that belongs to no object: the rank's MPI_COMM_SELF if a handler was set there, else
// its team, else the process's.
ErrorScope default_scope();
ErrorScope scope_of(const Comm &comm);

// Ends the job, or returns the code for the user, after the user's function if there is one.
int invoke_handler(ErrorScope scope, const char *call, const Error &error);
// MPI_Comm_call_errhandler and MPI_Win_call_errhandler.
void call_handler(ErrorScope scope, const char *call, int code);

// From now on, errors that MPICH raises on no object reach the handler of the calling rank.
void route_mpich_errors_to_ranks();

// While one lives, such errors are only returned, for check() to throw.
class MpichErrorsReturn {
public:
  MpichErrorsReturn();
  ~MpichErrorsReturn();
  MpichErrorsReturn(const MpichErrorsReturn &) = delete;
  MpichErrorsReturn &operator=(const MpichErrorsReturn &) = delete;

private:
  bool outer_;
};

} // namespace weft
