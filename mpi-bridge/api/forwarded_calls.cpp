#include "api/forwarded_calls.h"

#include "base/thread.h"
#include "p2p/operation.h"
#include "p2p/wait.h"

#include <algorithm>

namespace weft {

bool has_user_code_pending() {
  for (Rank *rank = current_rank(); rank != nullptr; rank = rank->outer_rank()) {
    if (!rank->main.has_operations.load(std::memory_order_relaxed))
      continue;
    const ObjectSection section(rank->lock);
    // In the middle of its own progress, as in an operator, the rank could not make any.
    if (!rank->main.progressing &&
        std::ranges::any_of(rank->main.operations, [](const UserRequest *each) {
          return each->operation->runs_user_code();
        }))
      return true;
  }
  return false;
}

int call_on_another_thread(const std::function<int()> &call) {
  Endpoint &endpoint = current_messenger->main;
  int code = MPI_SUCCESS;
  host::DeferredCall *deferred = nullptr;
  std::atomic<bool> done = false;
  const pthread_t other = start_thread("weft-call", [&] {
    code = call();
    deferred = std::exchange(host::deferred_calls, nullptr);
    done = true;
    endpoint.wake();
  });
  const CallSection section;
  current_call = "a call on a process-level object";
  wait_until(endpoint, [&] { return done.load(); });
  pthread_join(other, nullptr);
  host::deferred_calls = deferred;
  return code;
}

} // namespace weft
