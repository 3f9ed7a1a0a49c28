// What every generated entry point is made of.
#pragma once

#include "api_functions.h"
#include "base/causality.h"
#include "comm/lookup.h"
#include "diagnostics/call_profile.h"
#include "host/errors.h"
#include "host/files.h"
#include "p2p/wait.h"

#define WEFT_EXPORT extern "C" __attribute__((visibility("default")))
#define WEFT_WEAK_ALIAS(name) __attribute__((weak, alias(name)))

namespace weft {

// Hands the exception being handled to the error handler of `scope`, a communicator or window, or
// 0 for neither. Returns the error code for the user.
WEFT_COLD int raise_current_error(const char *call, int scope);

using host::HandledError;
using host::pass_on;

template <class Body> WEFT_INLINE int enter(const char *call, int scope, Body body) {
  const CallSection section;
  const CallOrder order;
  current_call = call;
  current_scope = scope;
  has_moved_on = true;
  current_caller = __builtin_return_address(0);
  const CallTimer timer(call);
  try {
    return body();
  } catch (const std::exception &) {
    return raise_current_error(call, scope);
  }
}

// Throws MPI_ERR_UNSUPPORTED_OPERATION for the current call.
[[noreturn]] int refuse();

WEFT_INLINE bool has_weft_request(int count, const MPI_Request *requests) {
  bool found = false;
  for (int index = 0; requests != nullptr && index < count; ++index)
    found |= is_weft_handle(requests[index], MPI_REQUEST_NULL);
  return found;
}

// A rank has its own handler for MPI_FILE_NULL.
inline bool concerns_weft_file(MPI_File file) {
  return file == MPI_FILE_NULL ? current_messenger != nullptr : is_weft_file(file);
}

// For a group that is used with a process-level communicator.
void require_process_group(MPI_Group group);

} // namespace weft
