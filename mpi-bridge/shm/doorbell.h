// Lets the threads of one rank sleep until something happens that concerns it.
//
// A sleeper calls arm(), looks at its condition once more, then calls sleep(). Any thread that has
// changed such a condition calls ring(). Ringing has no fence, to keep it off the message path: a
// ring that races with arm() may be missed, so every sleep has a time limit.
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

#include <atomic>

namespace weft {

class Doorbell {
public:
  WEFT_INLINE void ring() {
    if (armed_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      wake_sleepers();
  }

  void arm() { armed_.store(1); }
  // Returns at once if the bell has rung since arm().
  void sleep(Nanoseconds limit);

  // For a thread that sleeps inside libomp instead: the next ring passes it to wake_openmp_thread.
  void arm_for(void *openmp_sleeper) {
    openmp_sleeper_.store(openmp_sleeper);
    arm();
  }
  static inline void (*wake_openmp_thread)(void *sleeper) = nullptr;

private:
  WEFT_COLD void wake_sleepers();

  std::atomic<std::uint32_t> armed_ = 0;
  std::atomic<void *> openmp_sleeper_ = nullptr;
};

} // namespace weft
