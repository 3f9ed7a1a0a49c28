// How a rank passes a call on to the library without neglecting its own messages.
#pragma once

#include "comm/rank.h"
#include "host/deferred.h"
#include "host/handles.h"

#include <functional>

namespace weft {

// Spans a call that a rank makes on a process-level object.
using ProcessLevelCall = BlockedOutside;

// The same, and the thread does not count as a rank meanwhile.
class HiddenRank {
private:
  ProcessLevelCall call_;
  ActingAs nobody_{nullptr};
};

// Whether a pending operation of the calling thread's ranks may yet run a function of the user's.
bool has_user_code_pending();
// Makes the call on another thread, so that this one can go on with those operations.
int call_on_another_thread(const std::function<int()> &call);

// `may_move` if the library runs no function of the user's in this call. `Scope` is one of the two
// classes above.
template <class Scope, class... Arguments>
[[gnu::noinline]] int forward_for_rank(bool may_move, int (*forward)(Arguments...),
                                       std::type_identity_t<Arguments>... arguments) {
  const auto call = [&] { return forward(arguments...); };
  if (may_move && has_user_code_pending()) [[unlikely]]
    return host::after_call(call_on_another_thread(std::ref(call)));
  int code = MPI_SUCCESS;
  {
    const Scope scope;
    code = call();
  }
  return host::after_call(code);
}

} // namespace weft
