// A chore that any of several threads may do, and that one of them should do at intervals.
#pragma once

#include "base/clock.h"

#include <atomic>

namespace weft {

class Rota {
public:
  // True for at most one caller in each `interval`.
  bool claim(Nanoseconds time, Nanoseconds interval) {
    Nanoseconds due = due_.load(std::memory_order_relaxed);
    return time >= due && due_.compare_exchange_strong(due, time + interval);
  }
  // The next caller gets the chore, however soon it comes.
  void make_due() { due_.store(0, std::memory_order_relaxed); }

private:
  std::atomic<Nanoseconds> due_ = 0;
};

} // namespace weft
