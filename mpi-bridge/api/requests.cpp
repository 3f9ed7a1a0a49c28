// Calls on single requests. A rank also waits for MPICH's requests here, so that it goes on with
// its own messages and tasks meanwhile.

#include "api/entry.h"
#include "api/message_arguments.h"
#include "api/request_completion.h"
#include "comm/program.h"

namespace weft::api {
namespace {

[[noreturn]] void reject(const UserRequest &request, const char *reason) {
  Error error(MPI_ERR_REQUEST, reason);
  error.scope = request.scope;
  throw Error(error);
}

// Against the standard, MPICH does not start a message with MPI_PROC_NULL, so MPI_Waitany never
// names it. A program that was written for MPICH counts on that.
bool stays_inactive(const UserRequest &request) {
  const bool is_null = request.kind == Request::Kind::Send
                           ? request.route.rank == MPI_PROC_NULL
                           : request.kind == Request::Kind::Receive &&
                                 request.route.envelope.source == MPI_PROC_NULL;
  return is_null && own_program() != nullptr;
}

// A persistent request may outlast its communicator, which another thread may be freeing.
void start_persistent_receive(UserRequest &request) {
  std::shared_ptr<const Comm> comm;
  start_receiving(request, request.route.envelope, request.buffer, [&]() -> AddressBook {
    comm = std::static_pointer_cast<const Comm>(request.comm.lock());
    return comm != nullptr ? senders_of(*comm) : nullptr;
  });
}

void start(UserRequest &request) {
  if (!request.persistent)
    reject(request, "the request is not persistent");
  if (request.active)
    reject(request, "the request is active; complete it before starting it again");
  if (stays_inactive(request)) [[unlikely]]
    return;
  if (request.kind == Request::Kind::Operation)
    start_operation(request);
  else if (request.kind == Request::Kind::Send)
    start_sending(request, request.route.unnumbered(), request.buffer, request.mode, true);
  else
    start_persistent_receive(request);
  request.active = true;
}

} // namespace

void Wait(MPI_Request *request, MPI_Status *status) {
  MPI_Request &handle = required(request, "request");
  check_status(status);
  UserRequest *own = own_request(handle);
  if (own == nullptr) [[unlikely]] {
    wait_until(current_messenger->main, [&] { return host::test(handle, status); },
               {.rings_no_bell = true, .depends_on_library = true});
  } else if (!own->active) {
    set_empty_status(status);
  } else {
    wait(*own);
    finish(*own, handle, status);
  }
}

void Test(MPI_Request *request, int *flag, MPI_Status *status) {
  MPI_Request &handle = required(request, "request");
  required(flag, "flag") = 1;
  check_status(status);
  UserRequest *own = own_request(handle);
  if (own == nullptr) [[unlikely]]
    *flag = test_once(current_endpoint(), [&] { return host::test(handle, status); });
  else if (!own->active)
    set_empty_status(status);
  else if (test_once(&*own->owner, [&] { return own->is_complete(); }))
    finish(*own, handle, status);
  else
    *flag = 0;
}

void Request_get_status(MPI_Request request, int *flag, MPI_Status *status) {
  required(flag, "flag") = 1;
  check_status(status);
  const UserRequest *own = own_request(request);
  if (own == nullptr) {
    *flag = test_once(current_endpoint(), [&] { return host::peek(request, status); });
  } else if (!own->active) {
    set_empty_status(status);
  } else if (test_once(&*own->owner, [&] { return own->is_complete(); })) {
    report(*own, status);
    if (own->error != MPI_SUCCESS)
      throw error_of(*own);
  } else {
    *flag = 0;
  }
}

int X_Request_is_complete(MPI_Request request) {
  const UserRequest *own = own_request(request);
  return own != nullptr ? own->is_complete() : pass_to_host;
}

void Start(MPI_Request *request) {
  UserRequest &own = UserRequest::of(*request);
  try {
    start(own);
  } catch (Error &error) {
    error.scope = own.scope;
    throw;
  }
}

void Startall(int count, MPI_Request array_of_requests[]) {
  for (MPI_Request &handle : std::span(array_of_requests, count))
    if (is_weft_handle(handle, MPI_REQUEST_NULL))
      Start(&handle);
    else
      host::start(handle);
}

void Cancel(MPI_Request *request) {
  UserRequest &own = UserRequest::of(*request);
  if (!own.active)
    reject(own, "the request is not active");
  if (own.kind == Request::Kind::Receive)
    return cancel_receive(own);
  Endpoint &owner = *own.owner;
  if (own.kind == Request::Kind::Operation) {
    const ObjectSection section(owner.lock);
    if (!own.is_complete())
      own.operation->cancel();
  } else if (!own.is_complete()) {
    send_in_order(owner, own.route.unnumbered(), [&](const Route &route) {
      cancel_send(owner, route, own.is_complete() ? nullptr : &own);
    });
  }
}

void Request_free(MPI_Request *request) {
  UserRequest &own = UserRequest::of(*request);
  Endpoint &owner = own.home;
  bool is_far_ahead = own.kind == Request::Kind::Send;
  if (own.is_every_finished_send) {
    is_far_ahead = false;
  } else {
    const ObjectSection section(owner.lock);
    if (own.operation != nullptr && !own.is_complete() && !own.operation->may_be_abandoned())
      reject(own, "an active request of this kind cannot be freed; wait for it");
    owner.requests.abandon(own);
    is_far_ahead &= owner.requests.abandoned() > owner.abandoned_limit;
  }
  *request = MPI_REQUEST_NULL;
  if (is_far_ahead) [[unlikely]]
    hold_back_sender(owner);
}

} // namespace weft::api
