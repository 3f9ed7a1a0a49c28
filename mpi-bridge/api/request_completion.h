// The last step of a request of Weft's: the user sees it complete.
#pragma once

#include "api/entry.h"
#include "host/requests.h"
#include "p2p/operation.h"

namespace weft::api {

// Null for MPI_REQUEST_NULL and the library's requests.
WEFT_INLINE UserRequest *own_request(MPI_Request handle) {
  return is_weft_handle(handle, MPI_REQUEST_NULL) ? &UserRequest::of(handle) : nullptr;
}

inline void set_empty_status(MPI_Status *status) {
  set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
  if (status != MPI_STATUS_IGNORE)
    status->MPI_ERROR = MPI_SUCCESS;
}

WEFT_COLD inline Error error_of(const UserRequest &request) {
  try {
    if (request.failure != nullptr)
      throw Error(*request.failure);
    request.throw_if_failed();
  } catch (Error &error) {
    error.scope = request.scope;
    return error;
  }
  return {MPI_SUCCESS, ""};
}

// The request is complete, and stays as it is.
WEFT_INLINE void report(const UserRequest &request, MPI_Status *status) {
  if (request.operation != nullptr) [[unlikely]]
    request.operation->fill_status(status);
  else if (request.kind == Request::Kind::Send)
    set_cancelled(status, request.cancelled);
  else
    request.fill_status(status);
}

// Frees a complete request, or makes a persistent one inactive.
WEFT_INLINE void retire(UserRequest &request, MPI_Request &handle) {
  if (request.persistent) {
    request.active = false;
    return;
  }
  handle = MPI_REQUEST_NULL;
  if (request.is_every_finished_send)
    return;
  const ObjectSection section(request.home.lock);
  request.home.requests.give_back(request);
}

[[noreturn]] WEFT_COLD inline void retire_and_throw(UserRequest &request, MPI_Request &handle) {
  const Error error = error_of(request);
  retire(request, handle);
  throw Error(error);
}

// Reports and retires a complete request, then throws its error if it has one.
WEFT_INLINE void finish(UserRequest &request, MPI_Request &handle, MPI_Status *status) {
  report(request, status);
  if (request.error != MPI_SUCCESS) [[unlikely]]
    retire_and_throw(request, handle);
  retire(request, handle);
}

// For a wait that no request of Weft's leads to an endpoint. Null if the thread is no rank.
inline Endpoint *current_endpoint() {
  return current_messenger != nullptr ? &current_messenger->main : nullptr;
}

template <class Condition>
WEFT_INLINE bool test_after_progress(Endpoint &endpoint, Condition holds) {
  if (progress(endpoint, nullptr, Intake::One))
    return holds() || (progress(endpoint) && holds());
  // The program may not test again for a long time.
  if (Messenger &rank = endpoint.messenger;
      rank.has_thread_endpoints() && progress_neglected_endpoints(rank)) {
    progress(endpoint);
    return holds();
  }
  note_fruitless_test(endpoint);
  return false;
}

// The frame of a call like MPI_Test: whether the condition holds, now or after some progress.
template <class Condition> WEFT_INLINE bool test_once(Endpoint *endpoint, Condition holds) {
  return holds() || (endpoint != nullptr && test_after_progress(*endpoint, holds));
}

} // namespace weft::api
