#include "progress/wait_loop.h"

#include "base/machine.h"
#include "shm/node.h"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

// A yield finds out whether others want the core. An answer waits for it, so it is rare.
constexpr unsigned turns_between_yields = 1024;
// On a shared core, after this many yields, the core is better used by threads with work.
constexpr unsigned yields_before_sleep = 12;
// Waking takes about this long, so a core that nobody asks for is not given up sooner.
constexpr Nanoseconds wake_time = 100 * microsecond;
// By then the other side has stopped polling.
constexpr Nanoseconds stalled_transfer = 20 * millisecond;
constexpr Nanoseconds shortest_nap = 100 * microsecond;
constexpr Nanoseconds longest_nap = 2 * millisecond;
// A nap of a thread that has lent its core interrupts the borrower, so it is as after this long.
constexpr Nanoseconds idle_of_lender = 8 * millisecond;
constexpr Nanoseconds report_interval = 100 * millisecond;

// A yield that lasts this long has handed a whole time slice to a thread that computes.
constexpr Nanoseconds time_slice = 500 * microsecond;

constinit std::atomic<int> expected_ranks = 0;
// Beside such a thread a sleeper is woken far sooner than a yield returns.
WEFT_THREAD_LOCAL Nanoseconds no_yields_until = 0;
WEFT_THREAD_LOCAL int long_yields = 0; // in a row

// False if sleeping is the better way to give the core up.
bool try_to_yield() {
  const Nanoseconds start = now();
  if (start < no_yields_until)
    return false;
  yield_core();
  if (const Nanoseconds end = now(); end - start > time_slice) {
    // The thread may be passing, and only further yields can show that the core is free again.
    long_yields = start - no_yields_until < report_interval ? std::min(long_yields + 1, 4) : 1;
    const Nanoseconds pause = (end - start) / 16 << 2 * long_yields;
    no_yields_until = end + std::min(pause, report_interval);
  }
  return true;
}

} // namespace

void expect_ranks(int count) {
  // A store would take the line from every waiter.
  if (expected_ranks.load(std::memory_order_relaxed) != count)
    expected_ranks.store(count, std::memory_order_relaxed);
}

int ranks_on_node() { return std::max(expected_ranks.load(), 1) * shm::processes_on_node(); }

bool must_share_core() {
  static const int cpus = usable_cpu_count();
  return core_is_crowded() ||
         expected_ranks.load(std::memory_order_relaxed) * shm::processes_on_own_cpus() > cpus;
}

void WaitLoop::give_way() {
  is_observed_ = idle_observer != nullptr;
  const bool spinning = idle_turns_ < spin_limit;
  const bool looks_around = core_is_crowded() ? !spinning : ++looks_ % 16 == 0;
  if (run_tasks() || (looks_around && look_elsewhere()))
    return note_work();
  if (is_observed_ && follow_advice())
    return;
  if (spinning)
    return cpu_relax();

  const Nanoseconds time = now();
  if (idle_since_ == 0) {
    idle_since_ = time;
    yields_ = 0;
  }
  report_if_long(time);
  const Nanoseconds idle = time - idle_since_;
  if (!must_share_core()) {
    yield_core();
    if (!core_is_crowded())
      idle_turns_ = spin_limit - std::min(turns_between_yields, spin_limit / 2);
    return;
  }
  const bool may_yield =
      ++yields_ <= yields_before_sleep || (idle < wake_time && !core_is_crowded());
  if (may_yield && try_to_yield())
    return;
  if (is_observed_)
    idle_observer->idle(this, true);
  sleep(idle);
}

// False if the observer has none.
bool WaitLoop::follow_advice() {
  const IdleObserver::Advice advice = idle_observer->idle(this, false);
  if (advice == IdleObserver::Advice::HasWorked) {
    note_work();
  } else if (advice == IdleObserver::Advice::SleepNow) {
    report_if_long(now());
    sleep(idle_of_lender);
  }
  return advice != IdleObserver::Advice::GoOn;
}

void WaitLoop::sleep(Nanoseconds idle) {
  if (armed_ == 0) {
    armed_ = doorbell().arm();
    // A store that preceded a missed ring arrives meanwhile, and the caller looks once more.
    for (int turn = 0; turn < 32; ++turn)
      cpu_relax();
    return;
  }
  const std::uint32_t armed = std::exchange(armed_, 0);
  const Sleep sleep = prepare_sleep();
  if (sleep == Sleep::Reluctantly && idle < stalled_transfer)
    return yield_core();
  doorbell().sleep(armed, sleep == Sleep::UntilRung
                              ? report_interval
                              : std::clamp(idle / 16, shortest_nap, longest_nap));
  looks_ = 15; // look around after each sleep
}

void WaitLoop::report_if_long(Nanoseconds time) {
  if (began_ == 0)
    began_ = reported_ = time;
  if (time - reported_ >= report_interval) {
    reported_ = time;
    still_waiting(time - began_);
  }
}

} // namespace weft
