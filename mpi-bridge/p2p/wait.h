// The one way to wait: make progress, run the rank's tasks, spin, yield, sleep.
#pragma once

#include "p2p/progress.h"

#include <span>

namespace weft {

class Operation;

// The MPI function that the thread is in.
inline WEFT_THREAD_LOCAL const char *current_call = nullptr;

// What a wait is for, as the report of a hang shows it. All is optional.
struct Awaited {
  const Request *request = nullptr;
  const Request *example = nullptr; // one of several that are awaited
  // If the wait ends with this flag alone, its task need not be resumed to look.
  const std::atomic<bool> *done = nullptr;
  const Operation *operation = nullptr;
  const Envelope *probe = nullptr;
  // Ranks that must all arrive at this same call, if that is known.
  std::span<const Address> collective = {};
  Context collective_context = 0;
  // The condition depends on something outside Weft, such as a request of MPICH's.
  bool rings_no_bell = false;
};

// Set by the layers above.
struct WaitHooks {
  // Gives the rank's ready tasks a turn; nonzero if one ran.
  int (*run_tasks)(const void *done) = nullptr;
  // About every 100 ms of a long wait.
  void (*still_waiting)(Endpoint &, const char *call, const Awaited &, Nanoseconds) = nullptr;
};
inline constinit WaitHooks wait_hooks;

// Call turn() until the condition holds, and never under a lock. Whoever makes the condition true
// from another thread should then ring the endpoint's bell: endpoint.wake().
class Waiter {
public:
  WEFT_INLINE explicit Waiter(Endpoint &endpoint, const Awaited &awaited = {})
      : endpoint_(endpoint), awaited_(awaited) {}
  WEFT_INLINE ~Waiter() {
    if (watching_) [[unlikely]]
      stop_watching();
  }
  Waiter(const Waiter &) = delete;
  Waiter &operator=(const Waiter &) = delete;

  WEFT_INLINE void turn() {
    const CallPause pause;
    ++idle_turns_;
    if (progress(endpoint_, awaited_.request))
      note_work();
    else if (idle_turns_ % 32 != 0 && idle_turns_ < spin_limit &&
             !endpoint_.shared.load(std::memory_order_relaxed)) [[likely]]
      cpu_relax();
    else
      give_way();
  }

  // For a condition that the caller has seen come closer.
  WEFT_INLINE void note_work() {
    idle_turns_ = 0;
    idle_since_ = 0;
    armed_ = false;
    if (++busy_turns_ % 1024 == 0) [[unlikely]]
      report_if_long(now());
  }

private:
  void give_way();
  void sleep(Nanoseconds idle);
  void report_if_long(Nanoseconds time);
  bool watches_network();
  void stop_watching();

  Endpoint &endpoint_;
  Awaited awaited_;
  const char *call_ = current_call;
  unsigned idle_turns_ = 0;
  unsigned busy_turns_ = 0;
  unsigned yields_ = 0;
  unsigned glances_ = 0;
  bool watching_ = false;
  bool armed_ = false;
  Nanoseconds idle_since_ = 0;
  Nanoseconds began_ = 0;
  Nanoseconds reported_ = 0;
};

template <class Condition>
WEFT_INLINE void wait_until(Endpoint &endpoint, Condition holds, const Awaited &awaited = {}) {
  if (holds())
    return;
  Waiter waiter(endpoint, awaited);
  do
    waiter.turn();
  while (!holds());
}

// Does not throw the request's error.
WEFT_INLINE void wait(const Request &request) {
  wait_until(*request.owner, [&] { return request.is_complete(); },
             {.request = &request, .done = &request.done});
}

// For calls like MPI_Test that found nothing: a loop of them must give way as a wait does.
void note_fruitless_test(Endpoint &endpoint);

} // namespace weft
