// Finds the error handler that an entry point's failure belongs to.

#include "api/entry.h"
#include "comm/error_handler.h"
#include "comm/group_handle.h"
#include "comm/session.h"
#include "io/defaults.h"
#include "io/file.h"
#include "rma/window.h"

#include <string_view>

namespace weft {
namespace {

// Nothing if the handle is stale. As in MPICH, a window has no handler until one is set.
std::optional<ErrorScope> window_scope(MPI_Win handle) {
  if (const rma::Window *window = rma::Window::peek(handle))
    return window->error_handler != MPI_ERRHANDLER_NULL ? ErrorScope{window->error_handler, handle}
                                                        : default_scope();
  return std::nullopt;
}

std::optional<ErrorScope> communicator_scope(MPI_Comm handle) {
  if (const Comm *comm = peek_comm(handle))
    return scope_of(*comm);
  const std::optional<MPI_Errhandler> handler = host::handler_of(handle);
  return handler ? std::optional(ErrorScope{*handler, handle}) : std::nullopt;
}

ErrorScope file_scope(int number) {
  if (const io::File *file = io::File::peek(number))
    return {file->error_handler, number};
  return {io::default_file_handler(), file_numbers};
}

std::optional<ErrorScope> scope_named(int handle) {
  // Calls that make a communicator from a group name the handler itself.
  if (is_host_handle(handle, MPI_ERRHANDLER_NULL))
    return ErrorScope{handle, MPI_COMM_NULL};
  if (const Session *session = Session::peek(handle))
    return ErrorScope{session->error_handler, handle};
  if (const std::shared_ptr<Session> session = session_of(handle))
    return ErrorScope{session->error_handler, session->handle};
  if (handle == file_numbers || is_weft_handle(handle, file_numbers))
    return file_scope(handle);
  return is_weft_handle(handle, MPI_WIN_NULL) ? window_scope(handle) : communicator_scope(handle);
}

const char *reason_to_refuse(std::string_view call) {
  if (call.starts_with("MPI_Comm_spawn") || call == "MPI_Comm_accept" ||
      call == "MPI_Comm_connect" || call == "MPI_Comm_join")
    return "thread ranks cannot start or connect to other jobs; call it outside the region";
  if (call.starts_with("MPIX_"))
    return "this extension of MPICH works on process-level communicators only";
  return "Weft does not implement it for thread ranks";
}

} // namespace

int raise_current_error(const char *call, int scope) {
  try {
    throw;
  } catch (const HandledError &handled) {
    return handled.code();
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): looked at below
  }
  const Error error = current_error();
  const int handle = error.scope != 0 ? error.scope : scope;
  const std::optional<ErrorScope> found = scope_named(handle);
  return invoke_handler(found ? *found : default_scope(), call, error);
}

void require_process_group(MPI_Group group) {
  if (is_weft_handle(group, MPI_GROUP_NULL))
    fail(MPI_ERR_GROUP, "the group holds thread ranks, but the communicator holds processes; use "
                        "the thread communicator that the group came from");
}

int refuse() {
  fail(MPI_ERR_UNSUPPORTED_OPERATION, "not supported on thread communicators: %s",
       reason_to_refuse(current_call));
}

} // namespace weft
