#include "p2p/operation.h"

#include "p2p/wait.h"
#include "progress/progress_thread.h"

#include <bit>

namespace weft {
namespace {

// True when the operation has ended, well or not.
bool advance(UserRequest &request) {
  try {
    return request.operation->advance();
  } catch (const std::exception &) {
    request.failure = std::make_unique<Error>(current_error());
    request.error = request.failure->code();
    return true;
  }
}

void end(UserRequest &request) {
  if (!request.abandoned) {
    request.mark_complete();
    return;
  }
  if (request.failure != nullptr)
    fatal("%s: %s", request.operation->describe().c_str(), request.failure->what());
  request.mark_complete();
  request.owner->requests.give_back(request);
}

UserRequest &wrap(Endpoint &endpoint, std::unique_ptr<Operation> operation, int scope) {
  UserRequest &request = endpoint.requests.take(endpoint, scope);
  request.kind = Request::Kind::Operation;
  request.operation = std::move(operation);
  return request;
}

UserRequest &wrap_and_start(Endpoint &endpoint, std::unique_ptr<Operation> operation, int scope) {
  UserRequest &request = wrap(endpoint, std::move(operation), scope);
  try {
    start_operation(request);
  } catch (...) {
    endpoint.requests.give_back(request);
    throw;
  }
  return request;
}

} // namespace

void Operation::cancel() { fail(MPI_ERR_REQUEST, "%s cannot be cancelled", describe().c_str()); }

void start_operation(UserRequest &request) {
  Endpoint &endpoint = *request.owner;
  const ObjectSection section(endpoint.lock);
  // Nothing may fail once the operation has requests pending.
  endpoint.operations.reserve(std::bit_ceil(endpoint.operations.size() + 8));
  request.error = MPI_SUCCESS;
  request.failure.reset();
  request.operation->start();
  request.active = true;
  if (advance(request))
    return;
  request.done.store(false, std::memory_order_relaxed);
  endpoint.operations.push_back(&request);
  endpoint.note_long_work(request.operation->needs_polling());
  // The rank's own thread may sleep while a task of it runs elsewhere.
  if (endpoint.messenger.is_shared())
    endpoint.wake();
}

MPI_Request submit(Endpoint &endpoint, std::unique_ptr<Operation> operation, int scope) {
  const ObjectSection section(endpoint.lock);
  return wrap_and_start(endpoint, std::move(operation), scope).handle;
}

MPI_Request submit_persistent(Endpoint &endpoint, std::unique_ptr<Operation> operation, int scope) {
  const ObjectSection section(endpoint.lock);
  UserRequest &request = wrap(endpoint, std::move(operation), scope);
  request.persistent = true;
  request.active = false;
  return request.handle;
}

void submit_detached(Endpoint &endpoint, std::unique_ptr<Operation> operation) {
  const ObjectSection section(endpoint.lock);
  UserRequest &request = wrap_and_start(endpoint, std::move(operation), 0);
  request.abandoned = true;
  if (request.is_complete())
    end(request);
}

void run(Endpoint &endpoint, Operation &operation) {
  {
    const ObjectSection section(endpoint.lock);
    operation.start();
  }
  const auto is_done = [&] {
    const ObjectSection section(endpoint.lock);
    return operation.advance();
  };
  wait_until(endpoint, is_done, {.operation = &operation});
}

bool may_run_user_code(const Endpoint &endpoint) {
  return !is_progress_thread || endpoint.messenger.is_blocked_outside() ||
         !settings.openmp_integration || is_service(endpoint.address.mailbox);
}

bool advance_operations(Endpoint &endpoint) {
  const ActingAs rank(is_service(endpoint.address.mailbox) ? nullptr : &endpoint.messenger);
  // By index, since an operation may submit others.
  std::vector<UserRequest *> &running = endpoint.operations;
  std::size_t kept = 0;
  for (std::size_t index = 0; index < running.size(); ++index) {
    UserRequest &request = *running[index];
    if ((may_run_user_code(endpoint) || !request.operation->runs_user_code()) && advance(request))
      end(request);
    else
      running[kept++] = &request;
  }
  const bool any_ended = kept != running.size();
  running.resize(kept);
  return any_ended;
}

} // namespace weft
