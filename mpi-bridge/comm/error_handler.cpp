#include "comm/error_handler.h"

#include "base/process.h"
#include "comm/comm.h"
#include "comm/program.h"
#include "host/errors.h"

namespace weft {
namespace {

MPI_Errhandler process_handler(MPI_Comm comm) {
  return host::handler_of(comm).value_or(MPI_ERRORS_ARE_FATAL); // a parent may have been freed
}

int run_handler(ErrorScope scope, const char *call, int code, const char *text) {
  if (host::is_fatal(scope.handler))
    fatal("%s: %s: %s", caller_name().c_str(), call, text);
  const CallPause pause;
  if (const std::optional<host::UserHandler> user = host::find_user_handler(scope.handler))
    return user->call(scope.handle, code);
  return code;
}

class HostErrors final : public host::ErrorListener {
  int on_error(ErrorScope scope, int code) override {
    if (scope.handler == MPI_ERRHANDLER_NULL ||
        (scope.handle == MPI_COMM_SELF && current_rank() != nullptr))
      scope = default_scope();
    const auto [call, cause] = host::explain_failure(code);
    return run_handler(scope, call.c_str(), code, cause.c_str());
  }
};

} // namespace

std::string caller_name() {
  const Rank *rank = current_rank();
  if (rank != nullptr && rank->team != nullptr)
    return format("rank %d", rank->team->rank);
  return format("process %d", process.rank);
}

MPI_Errhandler checked_handler(ObjectKind kind, MPI_Errhandler handler) {
  if (host::is_fatal(handler) || handler == MPI_ERRORS_RETURN)
    return handler;
  if (handler == MPI_ERRHANDLER_NULL)
    fail(MPI_ERR_ARG, "the error handler is MPI_ERRHANDLER_NULL");
  const std::optional<host::UserHandler> user = host::find_user_handler(handler);
  if (!user || user->kind != kind)
    fail(MPI_ERR_ARG, "%#x is not an error handler for %s; make one with %s_create_errhandler",
         handler, plural_of(kind), prefix_of(kind));
  return handler;
}

MPI_Errhandler chosen_handler(const Comm &comm) {
  if (const MPI_Errhandler own = comm.error_handler; own != MPI_ERRHANDLER_NULL)
    return own;
  if (&comm == comm.owner.self.get())
    return host::chosen_self_handler();
  if (&comm != comm.owner.team)
    return MPI_ERRHANDLER_NULL;
  if (comm.owner.outer_parent != nullptr)
    return chosen_handler(*comm.owner.outer_parent);
  const MPI_Errhandler parents = process_handler(comm.owner.parent);
  return parents != MPI_ERRORS_ARE_FATAL ? parents : MPI_ERRHANDLER_NULL;
}

MPI_Errhandler handler_of(const Comm &comm) { return or_fatal(chosen_handler(comm)); }

ErrorScope default_scope() {
  const Rank *rank = current_rank();
  if (rank != nullptr && rank->self_owner != nullptr && rank->self_owner->self != nullptr)
    if (const MPI_Errhandler own = rank->self_owner->self->error_handler;
        own != MPI_ERRHANDLER_NULL)
      return {own, MPI_COMM_SELF};
  if (const MPI_Errhandler own = host::chosen_self_handler(); own != MPI_ERRHANDLER_NULL)
    return {own, MPI_COMM_SELF};
  if (rank != nullptr && rank->team != nullptr)
    return {handler_of(*rank->team), rank->team->handle};
  return {process_handler(MPI_COMM_WORLD), MPI_COMM_WORLD};
}

ErrorScope scope_of(const Comm &comm) {
  // Programs written for MPICH count on this, also for a duplicate made before the handler was set.
  if (chosen_handler(comm) == MPI_ERRHANDLER_NULL)
    return default_scope();
  return {handler_of(comm), comm.handle};
}

int invoke_handler(ErrorScope scope, const char *call, const Error &error) {
  return run_handler(scope, call, host::make_error_code(error.code(), call, error.what()),
                     error.what());
}

void call_handler(ErrorScope scope, const char *call, int code) {
  run_handler(scope, call, code, error_text_for_caller(code).c_str());
}

void route_host_errors_to_ranks() {
  static constinit HostErrors listener;
  host::report_errors_to(listener);
}

} // namespace weft
