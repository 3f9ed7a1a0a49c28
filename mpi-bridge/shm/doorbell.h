// Lets the threads of one rank sleep until something happens that concerns it.
//
// A sleeper arms the doorbell, looks at its condition once more, and sleeps. Any thread of the node
// that has changed such a condition calls ring(), which disarms it. Pushing a packet is a full
// fence, so no packet is missed. Ringing after a plain store has none, to keep it off the
// collectives' path: a sleeper pauses between arming and its last look, and limits each sleep.
#pragma once

#include "base/assertion.h"
#include "base/clock.h"
#include "base/compiler.h"
#include "shm/futex.h"

namespace weft {

// A thread that sleeps in another runtime's wait.
class ForeignSleeper {
public:
  // Any thread, also after the sleep has ended.
  virtual void wake(void *sleeper) const = 0;

protected:
  ~ForeignSleeper() = default;
};

// One process's handle of the futex word, which lies in the rank's ring.
class Doorbell {
public:
  using Word = FutexWord;

  Doorbell(Word &word, int process) : word_(&word), process_(process) {}

  WEFT_INLINE void ring() {
    if (word_->load() != 0) [[unlikely]]
      wake_listeners();
  }

  // The rest is for the rank's own process. arm() returns what sleep() takes.
  std::uint32_t arm() { return word_->fetch_or(sleeping) | sleeping; }
  // Returns at once if the doorbell has rung since arm().
  void sleep(std::uint32_t armed, Nanoseconds limit);

  // Whether it is armed for sleep(), and has not rung since. Any thread of the process.
  bool has_sleeper() const { return (word_->load() & sleeping) != 0; }

  // The next ring wakes the progress thread.
  void arm_for_progress_thread() { word_->fetch_or(watched); }
  void disarm_for_progress_thread() { word_->fetch_and(~watched); }
  // The next ring passes `sleeper` to `runtime`.
  void arm_for(const ForeignSleeper &runtime, void *sleeper);
  // A neighbour cannot make that call, and leaves it to the progress thread, which calls this.
  void pass_on_ring();

private:
  static constexpr std::uint32_t sleeping = 1;
  static constexpr std::uint32_t watched = 2;
  static constexpr std::uint32_t foreign = 4;

  WEFT_COLD void wake_listeners();

  Word *word_;
  int process_;
  std::atomic<const ForeignSleeper *> runtime_ = nullptr;
  std::atomic<void *> foreign_sleeper_ = nullptr;
};

} // namespace weft
