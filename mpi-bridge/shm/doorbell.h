// Lets the threads that wait at one endpoint sleep until something happens that concerns it.
//
// A sleeper arms the doorbell, looks at its condition once more, and sleeps. Any thread of the node
// that has changed such a condition calls ring(), which disarms it. Both have a full fence
// between their two steps, so either the sleeper sees the change or the ringer sees the sleeper.
#pragma once

#include "base/assertion.h"
#include "base/clock.h"
#include "base/compiler.h"
#include "shm/futex.h"
#include "shm/run_queue.h"

namespace weft {

// A thread that sleeps in another runtime's wait.
class ForeignSleeper {
public:
  // Any thread may call this, also after the sleep has ended.
  virtual void wake(void *sleeper) const = 0;

protected:
  ~ForeignSleeper() = default;
};

// One process's handle of the futex word, which lies in the endpoint's ring.
class Doorbell {
public:
  using Word = FutexWord;

  Doorbell(Word &word, int process) : word_(&word), process_(process) {}

  WEFT_INLINE void ring() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    ring_after_fence();
  }
  // Without a fence or a sequentially consistent change before it, it may miss a sleeper.
  WEFT_INLINE void ring_after_fence() {
    if (word_->load() != 0) [[unlikely]]
      wake_listeners();
  }

  // The rest is for the endpoint's own process. arm() returns what sleep() takes.
  std::uint32_t arm() { return arm_as(sleeping); }
  // Returns at once if the doorbell has rung since arm().
  void sleep(std::uint32_t armed, Nanoseconds limit);

  // Whether it is armed for sleep(), and has not rung since. Any thread of the process.
  bool has_sleeper() const { return (word_->load() & sleeping) != 0; }

  // The next ring passes the ticket to shm::note_ready(), in place of any earlier one.
  void leave_ticket(shm::Ticket ticket);
  // The next ring wakes the progress thread.
  void arm_for_progress_thread() { arm_as(watched); }
  void disarm_for_progress_thread() { word_->fetch_and(~watched); }
  // The next ring passes `sleeper` to `runtime`.
  void arm_for(const ForeignSleeper &runtime, void *sleeper);
  // A neighbour cannot wake a ForeignSleeper, so the progress thread does that for it here.
  void pass_on_ring();

private:
  static constexpr std::uint32_t sleeping = 1;
  static constexpr std::uint32_t watched = 2;
  static constexpr std::uint32_t foreign = 4;
  static constexpr std::uint32_t ticket_unit = 8;

  std::uint32_t arm_as(std::uint32_t listener) {
    const std::uint32_t armed = word_->fetch_or(listener) | listener;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return armed;
  }
  WEFT_COLD void wake_listeners();

  Word *word_;
  int process_;
  std::atomic<const ForeignSleeper *> runtime_ = nullptr;
  std::atomic<void *> foreign_sleeper_ = nullptr;
};

} // namespace weft
