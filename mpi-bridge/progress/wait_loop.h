// The one way to wait. A thread with a core of its own spins for as long as it takes, so it answers
// as fast after a long wait as after a short one. One that must share its core yields, and then
// sleeps until its doorbell rings. Where ranks outnumber cores, the CPU's run queue tells a waiter
// whether giving way helps anyone. Other waiters share nothing but what they poll.
#pragma once

#include "base/backoff.h"
#include "base/clock.h"
#include "shm/doorbell.h"

namespace weft {

// Tells waiters how many threads of this process act as ranks, for comparing with its CPUs.
void expect_ranks(int count);
// The ranks of the whole node, assuming that each process has as many as this one.
int ranks_on_node();
// Whether a waiting thread takes time from others that have work.
bool must_share_core();

enum class Sleep : std::uint8_t {
  Reluctantly, // bytes are on their way that only this side's polling moves
  Briefly,     // something may happen that rings no doorbell
  UntilRung,
};

// Lets a layer above, such as lending, use the time in which threads wait.
class IdleObserver {
public:
  enum class Advice : std::uint8_t { GoOn, HasWorked, SleepNow };

  // At each turn that finds nothing to do, after the first few. `wait` lies on the thread's stack.
  virtual Advice idle(const void *wait) = 0;
  // A wait for which idle() was called has ended.
  virtual void busy() = 0;
  // In a loop of tests, which is no wait. Returns whether another thread has had the core.
  virtual bool give_way() = 0;

protected:
  ~IdleObserver() = default;
};
// Set before the first wait that it is to see, if at all.
inline constinit IdleObserver *idle_observer = nullptr;

// The layer above derives from this, and polls what the wait is for between calls of idle().
class WaitLoop {
public:
  // The caller reports that its last turn has made progress.
  WEFT_INLINE void note_work() {
    idle_turns_ = 0;
    idle_since_ = 0;
    armed_ = 0;
    if (++busy_turns_ % 1024 == 0) [[unlikely]]
      report_if_long(now());
  }

  // In place of idle(), for a call that must not wait but may be repeated until it succeeds.
  void give_way_once();

protected:
  WaitLoop() = default;
  WEFT_INLINE ~WaitLoop() {
    if (is_observed_) [[unlikely]]
      idle_observer->busy();
    if (is_queued_) [[unlikely]]
      go_on();
  }

  // With `has_tasks`, every turn looks for one.
  WEFT_INLINE void idle(bool has_tasks) {
    ++idle_turns_;
    if (idle_turns_ % turns_per_look != 0 && idle_turns_ < spin_limit && !has_tasks &&
        !is_observed_) [[likely]]
      cpu_relax();
    else
      give_way();
  }

  // Both return whether something happened.
  virtual bool run_tasks() = 0;
  virtual bool look_elsewhere() = 0;
  virtual Doorbell &doorbell() = 0;
  // Also tells whoever else must know to ring it. Returns what Doorbell::arm() does.
  virtual std::uint32_t arm_doorbell() = 0;
  // Is called with the doorbell armed, and says how the thread may sleep.
  virtual Sleep prepare_sleep() = 0;
  // Whether nothing but a ring of the doorbell or the end of meeting() can let the thread go on.
  virtual bool needs_ring() = 0;
  virtual shm::Meeting meeting() const = 0;
  // Around a yield or a sleep. The thread comes back by itself, or when the doorbell rings.
  virtual void set_dozing(bool is_dozing) = 0;
  // Is called about every 100 ms of a long wait.
  virtual void still_waiting(Nanoseconds waited) = 0;

private:
  static constexpr unsigned turns_per_look = 32;

  void give_way();
  bool stall();
  void go_on();
  bool hold_core(Nanoseconds time);
  void begin_doze(Nanoseconds time, shm::QueueSlot::State state);
  void end_doze();
  Nanoseconds yield(Nanoseconds time);
  YieldPause &yield_pause() const;
  bool try_to_yield(Nanoseconds time);
  bool follow_advice();
  void sleep(Nanoseconds time, Nanoseconds nap);
  Nanoseconds note_idle_time();
  void report_if_long(Nanoseconds time);

  unsigned idle_turns_ = 0;
  unsigned busy_turns_ = 0;
  unsigned looks_ = 0;
  std::uint32_t armed_ = 0;
  unsigned dozes_ = 0;
  bool is_observed_ = false;
  bool is_queued_ = false;  // the thread has a slot in its CPU's run queue
  bool is_stalled_ = false; // and has said there that it needs a ring
  bool is_at_meeting_ = false;
  bool is_test_ = false; // the caller may be waiting for something else too
  Nanoseconds idle_since_ = 0;
  Nanoseconds began_ = 0;
  // Set before they are read.
  unsigned yields_; // that have let another thread run
  Nanoseconds reported_;
};

} // namespace weft
