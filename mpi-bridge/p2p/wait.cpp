#include "p2p/wait.h"

#include "base/process.h"

#include <algorithm>

namespace weft {
namespace {

// With a core to itself a thread stays awake this long, since waking takes some 50 µs.
constexpr Nanoseconds patience = 4 * millisecond;
// On a crowded core, after this many yields, the core is better used by threads with work.
constexpr unsigned crowded_yields = 12;
// Sleeps during which something can happen that rings no bell.
constexpr Nanoseconds nap = 100 * microsecond;
constexpr Nanoseconds longest_nap = 2 * millisecond;
constexpr Nanoseconds longest_sleep = 50 * millisecond;
constexpr Nanoseconds report_interval = 100 * millisecond;

// VCIs wake nobody. On crowded cores one waiter polls them for all, so that the others can sleep.
constinit std::atomic<bool> network_is_watched = false;

bool run_tasks(const Endpoint &endpoint, const std::atomic<bool> *done = nullptr) {
  return endpoint.shared.load(std::memory_order_relaxed) && wait_hooks.run_tasks != nullptr &&
         wait_hooks.run_tasks(done) != 0;
}

} // namespace

void Waiter::give_way() {
  // A task's wait is suspended in there, and must not keep a duty meanwhile.
  if (watching_ && endpoint_.shared.load(std::memory_order_relaxed))
    stop_watching();
  const bool ran_task =
      run_tasks(endpoint_, current_endpoint == &endpoint_ ? awaited_.done : nullptr);
  current_call = call_;
  const bool spinning = idle_turns_ < spin_limit;
  const bool looks_around = core_is_crowded() ? !spinning : ++glances_ % 16 == 0;
  if (ran_task || (looks_around && progress_elsewhere()))
    note_work();
  else if (spinning)
    cpu_relax();
  if (spinning || idle_turns_ == 0)
    return;

  const Nanoseconds time = now();
  if (idle_since_ == 0) {
    idle_since_ = time;
    yields_ = 0;
  }
  report_if_long(time);
  const Nanoseconds idle = time - idle_since_;
  if (++yields_ <= crowded_yields || (idle < patience && (!core_is_crowded() || watches_network())))
    yield_core();
  else
    sleep(idle);
}

void Waiter::sleep(Nanoseconds idle) {
  Doorbell &bell = endpoint_.inbox.doorbell();
  if (!std::exchange(armed_, !armed_)) {
    bell.arm(); // the caller looks at its condition once more
    return;
  }
  Nanoseconds limit = std::clamp(4 * idle, longest_nap, longest_sleep);
  if (awaited_.rings_no_bell || endpoint_.shared.load(std::memory_order_relaxed) ||
      current_endpoint != &endpoint_ ||
      endpoint_.outer.load(std::memory_order_relaxed) != nullptr ||
      endpoint_.has_operations.load(std::memory_order_relaxed) || watches_network())
    limit = std::clamp(idle / 16, nap, longest_nap);
  if (endpoint_.inbox.is_drained())
    bell.sleep(limit);
  else
    yield_core();
  glances_ = 15; // look around after each sleep
}

void Waiter::report_if_long(Nanoseconds time) {
  if (began_ == 0)
    began_ = reported_ = time;
  if (time - reported_ >= report_interval && wait_hooks.still_waiting != nullptr) {
    reported_ = time;
    wait_hooks.still_waiting(endpoint_, call_, awaited_, time - began_);
  }
}

bool Waiter::watches_network() {
  if (process.size == 1)
    return false;
  if (!watching_ && core_is_crowded() && !network_is_watched.load(std::memory_order_relaxed))
    watching_ = !network_is_watched.exchange(true, std::memory_order_relaxed);
  return watching_ || !core_is_crowded();
}

void Waiter::stop_watching() {
  watching_ = false;
  network_is_watched.store(false, std::memory_order_relaxed);
}

void note_fruitless_test(Endpoint &endpoint) {
  static WEFT_THREAD_LOCAL unsigned misses = 0;
  if (++misses % (core_is_crowded() ? 4 : 256) != 0)
    return;
  const CallPause pause;
  const char *call = current_call;
  if (!run_tasks(endpoint) && !progress_elsewhere())
    yield_core();
  current_call = call;
}

} // namespace weft
