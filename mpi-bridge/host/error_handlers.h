// Error handlers. Any thread may call anything.
//
// A handler is the library's handle, so that one serves process-level objects too. There is one for
// each of the user's functions, and it is never really freed: store and return handles without
// counting.
#pragma once

#include "host/object_kind.h"

#include <mpi.h>
#include <optional>

namespace weft::host {

// A handler, and the object that it is told of.
struct ErrorScope {
  MPI_Errhandler handler;
  int handle;
};

// One of the functions is set. Those with a state are the form of MPIX_Comm_create_errhandler_x.
struct UserHandler {
  ObjectKind kind;
  MPI_Comm_errhandler_function *function = nullptr;
  void (*function_with_state)(int handle, int code, void *state) = nullptr;
  void *state = nullptr;
  MPI_File_errhandler_function *file_function = nullptr;
  void (*file_function_with_state)(MPI_File file, int code, void *state) = nullptr;

  bool operator==(const UserHandler &) const = default;
  // Returns the code as the function has left it.
  int call(int handle, int code) const;
};

MPI_Errhandler handle_for(const UserHandler &handler);
// Nothing unless handle_for made it.
std::optional<UserHandler> find_user_handler(MPI_Errhandler handler);

constexpr bool is_fatal(MPI_Errhandler handler) {
  return handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT;
}

// The handler of a process-level communicator; nothing if there is no such communicator.
std::optional<MPI_Errhandler> handler_of(MPI_Comm comm);
// The one that the user has set on the process's MPI_COMM_SELF, or MPI_ERRHANDLER_NULL.
MPI_Errhandler chosen_self_handler();

// Hears of the errors that the library raises on no object, or on MPI_COMM_SELF and what was made
// from it, once the failed call has returned.
class ErrorListener {
public:
  // The scope's handler is MPI_ERRHANDLER_NULL if the user has set none. Returns the code for the
  // user.
  virtual int on_error(ErrorScope scope, int code) = 0;

protected:
  ~ErrorListener() = default;
};

// Only the first call counts.
void report_errors_to(ErrorListener &listener);

} // namespace weft::host
