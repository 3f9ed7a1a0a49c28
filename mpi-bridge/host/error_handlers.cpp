#include "host/error_handlers.h"

#include "base/process.h"
#include "forwarding.h"
#include "host/files.h"

#include <algorithm>
#include <atomic>
#include <deque>

namespace weft::host {
namespace {

struct KnownHandler {
  MPI_Errhandler handle;
  UserHandler user;
};

// MPICH gives errors without an object to the handler of its MPI_COMM_SELF. A relay stands there in
// place of the user's handler, and communicators made from MPI_COMM_SELF inherit it.
struct Relay {
  MPI_Errhandler handle;
  MPI_Errhandler replaced; // MPI_ERRHANDLER_NULL if the user has set none
};

struct HandlerRegistry {
  std::mutex mutex;
  std::deque<KnownHandler> handlers;
  std::deque<Relay> relays;
};

// Never destroyed: errors are still raised while the program exits.
HandlerRegistry &handler_registry() {
  static auto *const instance = new HandlerRegistry;
  return *instance;
}

constinit std::atomic<MPI_Errhandler> self_handler = MPI_ERRHANDLER_NULL;
// Null until it is known. All ranks inherit it at once, and asking MPICH takes a lock.
constinit std::atomic<MPI_Errhandler> world_handler = MPI_ERRHANDLER_NULL;
constinit std::atomic<ErrorListener *> error_listener = nullptr;

template <class Record>
std::optional<Record> find_record(const std::deque<Record> &records, MPI_Errhandler handle) {
  const std::lock_guard guard(handler_registry().mutex);
  const auto found = std::ranges::find(records, handle, &Record::handle);
  return found != records.end() ? std::optional(*found) : std::nullopt;
}

class HandlerCall : public DeferredCall {
public:
  HandlerCall(const UserHandler &handler, int handle, int code)
      : handler_(handler), handle_(handle), code_(code) {}

  int run(int result) override {
    if (MpichErrorsReturn::active)
      return code_;
    handler_.call(handle_, code_);
    return result;
  }

private:
  const UserHandler &handler_;
  int handle_;
  int code_;
};

// MPICH 5.0 returns MPI_SUCCESS once it has called a handler, so this puts the code back.
class RelayedError : public DeferredCall {
public:
  RelayedError(MPI_Comm comm, int code) : comm_(comm), code_(code) {}

  int run(int /*result*/) override {
    if (MpichErrorsReturn::active)
      return code_;
    MPI_Errhandler handle = MPI_ERRHANDLER_NULL;
    mpich.Comm_get_errhandler(comm_, &handle);
    const std::optional<Relay> relay = find_record(handler_registry().relays, handle);
    mpich.Errhandler_free(&handle);
    return error_listener.load()->on_error({relay ? relay->replaced : MPI_ERRHANDLER_NULL, comm_},
                                           code_);
  }

private:
  MPI_Comm comm_;
  int code_;
};

// NOLINTNEXTLINE(cert-dcl50-cpp,readability-non-const-parameter): the standard's type
void note_relayed_error(MPI_Comm *comm, int *code, ...) {
  defer(std::make_unique<RelayedError>(*comm, *code));
}

MPI_Errhandler relay_for(MPI_Errhandler replaced) {
  const std::lock_guard guard(handler_registry().mutex);
  std::deque<Relay> &relays = handler_registry().relays;
  if (const auto found = std::ranges::find(relays, replaced, &Relay::replaced);
      found != relays.end())
    return found->handle;
  Relay &relay = relays.emplace_back(MPI_ERRHANDLER_NULL, replaced);
  mpich.Comm_create_errhandler.bare(note_relayed_error, &relay.handle);
  return relay.handle;
}

// A library without handlers that carry a state calls the user's function itself.
int create_handler(KnownHandler &known) {
  const auto note = [](int handle, int code, void *handler) {
    defer(std::make_unique<HandlerCall>(*static_cast<const UserHandler *>(handler), handle, code));
  };
  const auto create = [&](const auto &plain, const auto &with_state) {
    return with_state || known.user.function == nullptr
               ? with_state.bare(
                     note, [](void *) {}, &known.user, &known.handle)
               : plain.bare(known.user.function, &known.handle);
  };
  switch (known.user.kind) {
  case ObjectKind::File:
    return known.user.file_function != nullptr
               ? mpich.File_create_errhandler.bare(known.user.file_function, &known.handle)
               : mpich.X_File_create_errhandler_x.bare(
                     known.user.file_function_with_state, [](void *) {}, known.user.state,
                     &known.handle);
  case ObjectKind::Window:
    return create(mpich.Win_create_errhandler, mpich.X_Win_create_errhandler_x);
  case ObjectKind::Session:
    return create(mpich.Session_create_errhandler, mpich.X_Session_create_errhandler_x);
  default:
    return create(mpich.Comm_create_errhandler, mpich.X_Comm_create_errhandler_x);
  }
}

bool can_be_relayed(MPI_Errhandler handler) {
  const std::optional<UserHandler> user = find_user_handler(handler);
  return user ? user->kind == ObjectKind::Communicator
              : is_fatal(handler) || handler == MPI_ERRORS_RETURN;
}

// MPICH has counted the handle that it returned, but the user's call will not free it.
int uncount_lasting(int code, MPI_Errhandler *handler) {
  if (code != MPI_SUCCESS || deferred_calls != nullptr)
    return code;
  MPI_Errhandler counted = *handler;
  const std::optional<Relay> relay = find_record(handler_registry().relays, counted);
  if (relay)
    *handler = relay->replaced != MPI_ERRHANDLER_NULL ? relay->replaced : MPI_ERRORS_ARE_FATAL;
  return relay || find_user_handler(counted) ? mpich.Errhandler_free(&counted) : MPI_SUCCESS;
}

} // namespace

int UserHandler::call(int handle, int code) const {
  MPI_File file = file_handle(handle);
  if (function != nullptr)
    function(&handle, &code, nullptr);
  else if (function_with_state != nullptr)
    function_with_state(handle, code, state);
  else if (file_function != nullptr)
    file_function(&file, &code, nullptr);
  else
    file_function_with_state(file, code, state);
  return code;
}

MPI_Errhandler handle_for(const UserHandler &handler) {
  if (handler == UserHandler{.kind = handler.kind, .state = handler.state})
    fail_null("the handler's function");
  const MpichErrorsReturn quietly;
  const std::lock_guard guard(handler_registry().mutex);
  std::deque<KnownHandler> &handlers = handler_registry().handlers;
  if (const auto found = std::ranges::find(handlers, handler, &KnownHandler::user);
      found != handlers.end())
    return found->handle;
  if (const int code =
          after_call(create_handler(handlers.emplace_back(MPI_ERRHANDLER_NULL, handler)))) {
    handlers.pop_back();
    check(code);
  }
  return handlers.back().handle;
}

std::optional<UserHandler> find_user_handler(MPI_Errhandler handler) {
  const std::optional<KnownHandler> known = find_record(handler_registry().handlers, handler);
  return known ? std::optional(known->user) : std::nullopt;
}

std::optional<MPI_Errhandler> handler_of(MPI_Comm comm) {
  if (!is_host_handle(comm, MPI_COMM_NULL) || process.stage != Stage::Running)
    return std::nullopt;
  MPI_Errhandler known = world_handler;
  if (comm == MPI_COMM_WORLD && known != MPI_ERRHANDLER_NULL)
    return known;
  const MpichErrorsReturn quietly;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  if (after_call(forward::Comm_get_errhandler(comm, &handler)) != MPI_SUCCESS)
    return std::nullopt;
  if (comm == MPI_COMM_WORLD)
    world_handler.compare_exchange_strong(known, handler);
  return handler;
}

MPI_Errhandler chosen_self_handler() { return self_handler; }

void report_errors_to(ErrorListener &listener) {
  if (error_listener.load(std::memory_order_relaxed) == nullptr &&
      error_listener.exchange(&listener) == nullptr)
    mpich.Comm_set_errhandler(MPI_COMM_SELF, relay_for(self_handler));
}

int raise_error(int error_class, const char *call, const std::string &text) {
  const int code = make_error_code(error_class, call, text.c_str());
  const bool uses_self = error_listener.load() != nullptr || self_handler != MPI_ERRHANDLER_NULL;
  // As in MPICH, the handler of MPI_COMM_WORLD applies while MPI_COMM_SELF has none.
  mpich.Comm_call_errhandler(uses_self ? MPI_COMM_SELF : MPI_COMM_WORLD, code);
  return code;
}

int forward::Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *errhandler) {
  return uncount_lasting(mpich.Comm_get_errhandler.bare(comm, errhandler), errhandler);
}

int forward::Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler) {
  if (comm != MPI_COMM_SELF || !can_be_relayed(errhandler)) {
    const int code = mpich.Comm_set_errhandler.bare(comm, errhandler);
    if (comm == MPI_COMM_WORLD && code == MPI_SUCCESS)
      world_handler = errhandler;
    return code;
  }
  self_handler = errhandler;
  return mpich.Comm_set_errhandler.bare(
      comm, error_listener.load() != nullptr ? relay_for(errhandler) : errhandler);
}

int forward::Comm_call_errhandler(MPI_Comm comm, int errorcode) {
  // A relay hands the code back, but it is no failure of this call.
  const int code = mpich.Comm_call_errhandler(comm, errorcode);
  return code == errorcode ? MPI_SUCCESS : code;
}

int forward::Errhandler_free(MPI_Errhandler *errhandler) {
  if (errhandler == nullptr || !find_user_handler(*errhandler))
    return mpich.Errhandler_free.bare(errhandler);
  *errhandler = MPI_ERRHANDLER_NULL;
  return MPI_SUCCESS;
}

int forward::Errhandler_get(MPI_Comm comm, MPI_Errhandler *errhandler) {
  return Comm_get_errhandler(comm, errhandler);
}

int forward::Errhandler_set(MPI_Comm comm, MPI_Errhandler errhandler) {
  return Comm_set_errhandler(comm, errhandler);
}

} // namespace weft::host
