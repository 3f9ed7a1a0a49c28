#include "progress/wait_loop.h"

#include "base/machine.h"
#include "base/nap.h"
#include "base/quota.h"
#include "net/network.h"
#include "shm/node.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace weft {
namespace {

using enum shm::QueueSlot::State;

constinit std::atomic<int> expected_ranks = 0;

WEFT_THREAD_LOCAL shm::QueueSlot own_slot;
WEFT_THREAD_LOCAL YieldPause own_yield_pause; // without a slot
// Whether the thread's last wait was for a message, and got the core before that had come.
WEFT_THREAD_LOCAL bool was_out_of_turn = false;
// Counts the yields on a shared core while the node has a core for each rank.
WEFT_THREAD_LOCAL unsigned needless_yields = 0;
constexpr unsigned needless_yields_before_sleep = 16;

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
  if (spinning) {
    // Without RDMA a turn makes a system call, and takes as long as 16 others.
    if (has_network() && !network_has_rdma() && idle_turns_ % turns_per_look == 0)
      idle_turns_ += 15 * turns_per_look;
    return cpu_relax();
  }

  if (ranks_outnumber_cores() && stall())
    return;
  const Nanoseconds time = note_idle_time();
  if (!must_share_core()) {
    yield(time);
    if (!core_is_crowded())
      idle_turns_ = spin_limit / 2;
    return;
  }
  idle_turns_ = longest_spin; // however far the yields raise spin_limit
  if (hold_core(time))
    cpu_relax();
  else if (!try_to_yield(time))
    sleep(time, std::clamp((time - idle_since_) / 16, shortest_nap, longest_nap));
}

// The caller may have other things to do than to wait, so it naps only if a rank can use the core.
void WaitLoop::give_way_once() {
  static WEFT_THREAD_LOCAL Nanoseconds last_return = 0;
  static WEFT_THREAD_LOCAL unsigned idle_dozes = 0;
  static WEFT_THREAD_LOCAL bool was_stalled = false;
  if (!ranks_outnumber_cores() || !own_slot.join()) {
    yield_core();
    return;
  }
  const Nanoseconds time = now();
  const bool only_polls = time - last_return < polling_gap;
  if (!only_polls || (was_stalled && !own_slot.is_stalled())) {
    own_slot.go_on();
    idle_dozes = 0;
  }
  is_queued_ = is_test_ = true;
  idle_since_ = time;
  was_stalled = only_polls && stall();
  if (was_stalled && !needs_ring())
    return;
  // Only a rank that has been rung is sure to use the core. For the others, a few naps must do.
  const bool naps = idle_dozes >= yields_before_sleep
                        ? is_stalled_ && own_slot.others_ready(Asleep, Yielding) != 0
                        : time < yield_pause().end && own_slot.others_ready() != 0;
  if (hold_core(time)) {
    cpu_relax();
  } else if (only_polls && naps) {
    armed_ = arm_doorbell();
    sleep(time, std::min(shortest_nap << std::min(idle_dozes++, 8U), longest_nap));
  } else if (yield(time) < time_slice) {
    ++idle_dozes;
  }
  is_queued_ = false; // so the thread stays stalled between the tests
  last_return = now();
}

// Returns true if the caller must look at its condition once more, since it may have missed a ring.
bool WaitLoop::stall() {
  const shm::Ticket before = own_slot.ticket();
  is_queued_ = own_slot.join();
  if (is_stalled_ && is_queued_ && own_slot.ticket() == before && own_slot.is_stalled())
    return false;
  is_stalled_ = is_queued_ && needs_ring();
  if (is_stalled_) {
    is_at_meeting_ = meeting() != shm::no_meeting;
    own_slot.stall(meeting());
    doorbell().leave_ticket(own_slot.ticket());
  } else if (is_queued_) {
    own_slot.go_on();
  }
  return is_stalled_;
}

void WaitLoop::go_on() {
  was_out_of_turn = dozes_ > 1 && !is_at_meeting_;
  if (!own_slot.join())
    return;
  own_slot.go_on();
  if (own_slot.has_company())
    spin_limit = shortest_spin;
}

// While no rank of this CPU can go on, a switch gains nothing, and would upset the order in which
// they take turns. A waiter that has the CPU for nothing fetches a ready rank from another.
bool WaitLoop::hold_core(Nanoseconds time) {
  static WEFT_THREAD_LOCAL Nanoseconds last_look = 0;
  if (!is_stalled_)
    return false;
  shm::RunQueue &queue = own_slot.queue();
  const auto await_arrival = [&] {
    // The rank joins the queue only when its turn comes.
    queue.idle_since = queue.no_holds_until = time + wake_time;
    yields_ = 0;
  };
  const bool may_hold = time >= queue.no_holds_until.load(std::memory_order_relaxed);
  if (own_slot.others_ready() != 0) {
    if (dozes_ != 0 && !is_at_meeting_ && may_hold && own_slot.fetch_if_outnumbered())
      await_arrival();
    return false;
  }
  if (queue.idle_since.load(std::memory_order_relaxed) == 0)
    queue.idle_since.store(time, std::memory_order_relaxed);
  const Nanoseconds since = queue.idle_since.load(std::memory_order_relaxed);
  const bool is_long = time - since >= longest_hold;
  // A rank that has just been woken is most likely on its way to a CPU.
  if (time - last_look > move_time && time - since > move_time / 4 &&
      own_slot.fetch_ready_thread(std::exchange(last_look, time) < since,
                                  is_long ? Asleep : Yielding)) {
    await_arrival();
    return false;
  }
  if (may_hold && is_long)
    queue.no_holds_until.store(time + 2 * longest_hold, std::memory_order_relaxed);
  return may_hold && !is_long && own_slot.has_company();
}

// A thread that runs on a borrowed kernel thread must not be moved, and never needs a ring.
void WaitLoop::begin_doze(Nanoseconds time, shm::QueueSlot::State state) {
  ++dozes_;
  set_dozing(true);
  if (!is_queued_)
    return;
  own_slot.queue().last_doze.store(time, std::memory_order_relaxed);
  own_slot.begin_doze(is_stalled_ ? state : Unmovable);
}

void WaitLoop::end_doze() {
  if (is_queued_)
    own_slot.end_doze();
  set_dozing(false);
}

YieldPause &WaitLoop::yield_pause() const {
  return is_queued_ ? own_slot.queue().yield_pause : own_yield_pause;
}

// Returns what yield_core() does, and learns from that whether yields serve their purpose.
Nanoseconds WaitLoop::yield(Nanoseconds time) {
  begin_doze(time, Yielding);
  const Nanoseconds away = yield_core();
  end_doze();
  if (away > time_slice) {
    // Time that other ranks have taken is not lost.
    const Nanoseconds lost_since = is_queued_ ? own_slot.queue().last_doze.load() : time;
    if (const Nanoseconds lost = time + away - lost_since;
        lost > time_slice && (!is_queued_ || own_slot.others_ready(Awake, Awake) == 0))
      yield_pause().begin(lost_since, lost);
  } else if (is_queued_) {
    if (away == 0 && yields_may_stay_in_process() && own_slot.others_ready() != 0)
      yield_pause().end = time + review_time;
    own_slot.review_members(time);
  }
  return away;
}

// False if sleeping is the better way to give the core up.
bool WaitLoop::try_to_yield(Nanoseconds time) {
  if (yields_ >= yields_before_sleep || time < yield_pause().end.load(std::memory_order_relaxed))
    return false;
  // Yields go round in a fixed order, and a sleeper enters that order where it is woken. So where
  // ranks become ready one at a time, and sleep if their turn comes too early, the orders converge.
  if (is_stalled_ && !is_at_meeting_ && was_out_of_turn && yields_ != 0 &&
      std::has_single_bit(own_slot.others_ready()))
    return false;
  // Two ranks that yield to each other stay on one core until the kernel next balances its load,
  // whereas a sleeper is woken on a free core.
  if (!ranks_outnumber_cores() && ++needless_yields % needless_yields_before_sleep == 0) {
    yields_ = yields_before_sleep;
    return false;
  }
  if (yield(time) != 0) {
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
    sleep(note_idle_time(), longest_nap / 4); // each nap interrupts the borrower
  }
  return advice != IdleObserver::Advice::GoOn;
}

// `nap` is the limit if the doorbell may not ring.
void WaitLoop::sleep(Nanoseconds time, Nanoseconds nap) {
  // After arming the doorbell, the caller must look at its condition once more before it sleeps.
  if (armed_ == 0) {
    armed_ = arm_doorbell();
    return;
  }
  const std::uint32_t armed = std::exchange(armed_, 0);
  const Sleep sleep = prepare_sleep();
  if (sleep == Sleep::Reluctantly && time - idle_since_ < stalled_transfer) {
    yield(time);
    return;
  }
  // A rank that lends its core must wake regularly, to look for borrowers and check on its loan.
  const Nanoseconds limit = settings.lend ? longest_nap : report_interval;
  begin_doze(time, Asleep);
  doorbell().sleep(armed, sleep == Sleep::UntilRung && !is_test_ ? limit : Nap(nap).length);
  end_doze();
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
