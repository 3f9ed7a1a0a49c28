#include "progress/wait_loop.h"

#include "base/machine.h"
#include "base/quota.h"
#include "shm/node.h"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

constinit std::atomic<int> expected_ranks = 0;

// Beside a thread that computes, a sleeper is woken far sooner than a yield returns.
WEFT_THREAD_LOCAL Nanoseconds no_yields_until = 0;
WEFT_THREAD_LOCAL int long_yields = 0; // in a row
// Counts the yields on a shared core while the node has a core for each rank.
WEFT_THREAD_LOCAL unsigned needless_yields = 0;
constexpr unsigned needless_yields_before_sleep = 16;

// The thread that took the core may soon be gone, which only a yield can show, so yields resume.
void suspend_yields(Nanoseconds start, Nanoseconds away) {
  long_yields = start - no_yields_until < report_interval ? std::min(long_yields + 1, 4) : 1;
  no_yields_until = start + away + std::min(away / 16 << 2 * long_yields, report_interval);
}

int known_cpu_count() {
  static const int cpus = usable_cpu_count();
  return cpus;
}

std::optional<double> known_quota() {
  static const std::optional<double> quota = cpu_quota();
  return quota;
}

// A quota applies to a container or a job's share of the node, and so to all of the node's ranks.
bool ranks_outnumber_cores() {
  const std::optional<double> quota = known_quota();
  return expected_ranks.load(std::memory_order_relaxed) * shm::processes_on_own_cpus() >
             known_cpu_count() ||
         (quota && ranks_on_node() > *quota);
}

// mpiexec puts each process into a session of its own, and Linux may then schedule each as a
// group. A yield reaches no other group, so one that returns at once does not show a free core.
bool yields_may_stay_in_process() {
  return shm::has_other_session_on_own_cpus() && shm::processes_on_own_cpus() > known_cpu_count();
}

} // namespace

void expect_ranks(int count) {
  // A store would take the line from every waiter.
  if (expected_ranks.load(std::memory_order_relaxed) == count)
    return;
  expected_ranks.store(count, std::memory_order_relaxed);
  known_quota(); // so that no wait has to read files
}

int ranks_on_node() { return std::max(expected_ranks.load(), 1) * shm::processes_on_node(); }

bool must_share_core() { return core_is_crowded() || ranks_outnumber_cores(); }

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

  const Nanoseconds time = note_idle_time();
  if (!must_share_core()) {
    yield();
    if (!core_is_crowded())
      idle_turns_ = spin_limit / 2;
    return;
  }
  idle_turns_ = longest_spin; // however far the yields raise spin_limit
  if (!try_to_yield(time))
    sleep(std::clamp((time - idle_since_) / 16, shortest_nap, longest_nap));
}

Nanoseconds WaitLoop::yield() {
  set_dozing(true);
  const Nanoseconds away = yield_core();
  set_dozing(false);
  return away;
}

// False if sleeping is the better way to give the core up.
bool WaitLoop::try_to_yield(Nanoseconds time) {
  if (yields_ >= yields_before_sleep || time < no_yields_until)
    return false;
  // Two ranks that yield to each other stay on one core until the kernel next balances its load,
  // whereas a sleeper is woken on a free core.
  if (!ranks_outnumber_cores() && ++needless_yields % needless_yields_before_sleep == 0) {
    yields_ = yields_before_sleep;
    return false;
  }
  const Nanoseconds away = yield();
  if (away > time_slice)
    suspend_yields(time, away);
  if (away != 0) {
    ++yields_;
  } else if (yields_may_stay_in_process()) {
    spin_limit = shortest_spin;
    yields_ = yields_before_sleep;
  } else if (time - idle_since_ > wake_time) {
    yields_ = yields_before_sleep;
  }
  return true;
}

// Returns false if the idle observer advises to go on as usual.
bool WaitLoop::follow_advice() {
  const IdleObserver::Advice advice = idle_observer->idle(this);
  if (advice == IdleObserver::Advice::HasWorked) {
    note_work();
  } else if (advice == IdleObserver::Advice::SleepNow) {
    note_idle_time();
    sleep(longest_nap / 4); // each nap interrupts the borrower
  }
  return advice != IdleObserver::Advice::GoOn;
}

// `nap` is the limit if the doorbell may not ring.
void WaitLoop::sleep(Nanoseconds nap) {
  // After arming the doorbell, the caller must look at its condition once more before it sleeps.
  if (armed_ == 0) {
    armed_ = arm_doorbell();
    return;
  }
  const std::uint32_t armed = std::exchange(armed_, 0);
  const Sleep sleep = prepare_sleep();
  if (sleep == Sleep::Reluctantly && now() - idle_since_ < stalled_transfer) {
    yield();
    return;
  }
  // A rank that lends its core must wake regularly, to look for borrowers and check on its loan.
  const Nanoseconds limit = settings.lend ? longest_nap : report_interval;
  set_dozing(true);
  doorbell().sleep(armed, sleep == Sleep::UntilRung ? limit : nap);
  set_dozing(false);
  looks_ = 15; // look around after each sleep
}

Nanoseconds WaitLoop::note_idle_time() {
  const Nanoseconds time = now();
  if (idle_since_ == 0) {
    idle_since_ = time;
    yields_ = 0;
  }
  report_if_long(time);
  return time;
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
