#include "comm/error_handler.h"

#include "comm/comm.h"
#include "host/mpich.h"

#include <algorithm>
#include <deque>
#include <string_view>

namespace weft {
namespace {

struct UserHandler {
  MPI_Errhandler handle;
  ObjectKind kind;
  MPI_Comm_errhandler_function *function;
};

// MPICH gives errors without an object to the handler of its MPI_COMM_SELF. A relay stands there in
// place of the user's handler, and communicators made from MPI_COMM_SELF inherit it.
struct Relay {
  MPI_Errhandler handle;
  MPI_Errhandler replaced; // MPI_ERRHANDLER_NULL if the user has set none
};

struct HandlerRegistry {
  std::mutex mutex;
  std::deque<UserHandler> handlers;
  std::deque<Relay> relays;
};

// Never destroyed: errors are still raised while the program exits.
HandlerRegistry &handler_registry() {
  static auto *const instance = new HandlerRegistry;
  return *instance;
}

constinit std::atomic<MPI_Errhandler> process_self_handler = MPI_ERRHANDLER_NULL;
constinit std::atomic<bool> relaying = false;
constinit thread_local bool mpich_errors_return = false;

template <class Record> std::optional<Record> find(const std::deque<Record> &records, int handle) {
  const std::lock_guard guard(handler_registry().mutex);
  const auto found = std::ranges::find(records, handle, &Record::handle);
  return found != records.end() ? std::optional(*found) : std::nullopt;
}

bool is_fatal(MPI_Errhandler handler) {
  return handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT;
}

bool is_predefined(MPI_Errhandler handler) {
  return is_fatal(handler) || handler == MPI_ERRORS_RETURN;
}

MPI_Errhandler or_fatal(MPI_Errhandler handler) {
  return handler == MPI_ERRHANDLER_NULL ? MPI_ERRORS_ARE_FATAL : handler;
}

MPI_Errhandler process_handler(MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRORS_ARE_FATAL;
  const MpichErrorsReturn quietly; // the parent may have been freed
  get_process_handler(comm, &handler);
  return handler;
}

std::string caller_name() {
  const Rank *rank = current_rank();
  if (rank != nullptr && rank->team != nullptr)
    return format("rank %d", rank->team->rank);
  return format("process %d", process.rank);
}

// MPICH's text is a summary and then a stack of "place: message" lines, in which the first names
// the call and the last the cause.
std::pair<std::string, std::string> call_and_cause(const std::string &text) {
  const std::size_t stack = text.find(", error stack:\n");
  const std::size_t call = text.find(": MPI", stack);
  if (call == std::string::npos)
    return {"MPICH", text};
  const std::size_t cause = text.find(": ", text.rfind('\n'));
  return {text.substr(call + 2, text.find_first_of("( \n", call + 2) - call - 2),
          cause != std::string::npos ? text.substr(cause + 2) : text.substr(0, stack)};
}

int run_handler(ErrorScope scope, const char *call, int code, const char *text) {
  if (is_fatal(scope.handler))
    fatal("%s: %s: %s", caller_name().c_str(), call, text);
  const CallPause pause;
  if (const std::optional<UserHandler> user = find(handler_registry().handlers, scope.handler))
    user->function(&scope.handle, &code, nullptr);
  else if (scope.handler != MPI_ERRORS_RETURN) // one of MPICH's extensions, which only it can call
    mpich.Comm_call_errhandler(MPI_COMM_WORLD, code);
  return code;
}

struct RelayedError {
  ErrorScope scope;
  int code;
};
constinit thread_local RelayedError relayed_error{};

int raise_relayed_error() {
  auto [scope, code] = relayed_error;
  if (mpich_errors_return)
    return code;
  if (scope.handler == MPI_ERRHANDLER_NULL ||
      (scope.handle == MPI_COMM_SELF && current_rank() != nullptr))
    scope = default_scope();
  const auto [call, cause] = call_and_cause(error_text(code));
  return run_handler(scope, call.c_str(), code, cause.c_str());
}

void relay_error(MPI_Comm comm, int code, void *relay) {
  relayed_error = {{static_cast<const Relay *>(relay)->replaced, comm}, code};
  deferred_error = raise_relayed_error;
}

MPI_Errhandler relay_for(MPI_Errhandler replaced) {
  const std::lock_guard guard(handler_registry().mutex);
  std::deque<Relay> &relays = handler_registry().relays;
  if (const auto found = std::ranges::find(relays, replaced, &Relay::replaced);
      found != relays.end())
    return found->handle;
  Relay &relay = relays.emplace_back(MPI_ERRHANDLER_NULL, replaced);
  mpich.X_Comm_create_errhandler_x(relay_error, [](void *) {}, &relay, &relay.handle);
  return relay.handle;
}

bool serves_thread_comms(MPI_Errhandler handler) {
  const std::optional<UserHandler> user = find(handler_registry().handlers, handler);
  return user ? user->kind == ObjectKind::Communicator : is_predefined(handler);
}

} // namespace

MPI_Errhandler handler_for(ObjectKind kind, MPI_Comm_errhandler_function *function) {
  if (function == nullptr)
    fail_null("the handler's function");
  const std::lock_guard guard(handler_registry().mutex);
  for (const UserHandler &known : handler_registry().handlers)
    if (known.kind == kind && known.function == function)
      return known.handle;
  const auto create =
      kind == ObjectKind::Window ? mpich.Win_create_errhandler : mpich.Comm_create_errhandler;
  MPI_Errhandler handle = MPI_ERRHANDLER_NULL;
  const MpichErrorsReturn quietly;
  check(create(function, &handle));
  handler_registry().handlers.push_back({handle, kind, function});
  return handle;
}

bool is_lasting_handler(MPI_Errhandler handler) {
  return find(handler_registry().handlers, handler).has_value();
}

MPI_Errhandler checked_handler(ObjectKind kind, MPI_Errhandler handler) {
  if (is_predefined(handler))
    return handler;
  if (handler == MPI_ERRHANDLER_NULL)
    fail(MPI_ERR_ARG, "the error handler is MPI_ERRHANDLER_NULL");
  const std::optional<UserHandler> user = find(handler_registry().handlers, handler);
  if (!user || user->kind != kind)
    fail(MPI_ERR_ARG, "%#x is not an error handler for %s; make one with MPI_%s_create_errhandler",
         handler, plural_of(kind), kind == ObjectKind::Window ? "Win" : "Comm");
  return handler;
}

MPI_Errhandler chosen_handler(const Comm &comm) {
  if (const MPI_Errhandler own = comm.error_handler; own != MPI_ERRHANDLER_NULL)
    return own;
  if (&comm == comm.owner.self.get())
    return process_self_handler;
  if (&comm != comm.owner.team)
    return MPI_ERRHANDLER_NULL;
  if (comm.owner.outer_parent != nullptr)
    return chosen_handler(*comm.owner.outer_parent);
  const MPI_Errhandler parents = process_handler(comm.owner.parent);
  return parents != MPI_ERRORS_ARE_FATAL ? parents : MPI_ERRHANDLER_NULL;
}

MPI_Errhandler handler_of(const Comm &comm) { return or_fatal(chosen_handler(comm)); }

int get_process_handler(MPI_Comm comm, MPI_Errhandler *handler) {
  if (const int code = mpich.Comm_get_errhandler(comm, handler); code != MPI_SUCCESS)
    return code;
  MPI_Errhandler counted = *handler;
  const std::optional<Relay> relay = find(handler_registry().relays, counted);
  if (relay)
    *handler = or_fatal(relay->replaced);
  return relay || is_lasting_handler(counted) ? mpich.Errhandler_free(&counted) : MPI_SUCCESS;
}

int set_process_handler(MPI_Comm comm, MPI_Errhandler handler) {
  if (comm != MPI_COMM_SELF)
    return mpich.Comm_set_errhandler(comm, handler);
  const bool relayed = serves_thread_comms(handler);
  const int code =
      mpich.Comm_set_errhandler(comm, relaying && relayed ? relay_for(handler) : handler);
  if (code == MPI_SUCCESS && relayed)
    process_self_handler = handler;
  return code;
}

ErrorScope default_scope() {
  const Rank *rank = current_rank();
  if (rank != nullptr && rank->self_owner != nullptr && rank->self_owner->self != nullptr)
    if (const MPI_Errhandler own = rank->self_owner->self->error_handler;
        own != MPI_ERRHANDLER_NULL)
      return {own, MPI_COMM_SELF};
  if (const MPI_Errhandler own = process_self_handler; own != MPI_ERRHANDLER_NULL)
    return {own, MPI_COMM_SELF};
  if (rank != nullptr && rank->team != nullptr)
    return {handler_of(*rank->team), rank->team->handle};
  if (process.stage != Stage::Running)
    return {MPI_ERRORS_ARE_FATAL, MPI_COMM_WORLD};
  return {process_handler(MPI_COMM_WORLD), MPI_COMM_WORLD};
}

ErrorScope scope_of(const Comm &comm) {
  // Programs written for MPICH count on this, also for a duplicate made before the handler was set.
  if (&comm != comm.owner.team && chosen_handler(comm) == MPI_ERRHANDLER_NULL)
    return default_scope();
  return {handler_of(comm), comm.handle};
}

int invoke_handler(ErrorScope scope, const char *call, const Error &error) {
  return run_handler(scope, call, make_error_code(error.code(), call, error.what()), error.what());
}

void call_handler(ErrorScope scope, const char *call, int code) {
  run_handler(scope, call, code, error_text(code).c_str());
}

void route_mpich_errors_to_ranks() {
  if (!relaying.load(std::memory_order_relaxed) && !relaying.exchange(true))
    mpich.Comm_set_errhandler(MPI_COMM_SELF, relay_for(process_self_handler));
}

MpichErrorsReturn::MpichErrorsReturn() : outer_(std::exchange(mpich_errors_return, true)) {}

MpichErrorsReturn::~MpichErrorsReturn() { mpich_errors_return = outer_; }

} // namespace weft
