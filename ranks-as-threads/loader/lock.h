// A mutex that works across C libraries, and needs no thread-local variable.

#pragma once

#include <atomic>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft::ranks {

class Lock {
public:
  void lock() {
    if (int state = Free; !state_.compare_exchange_strong(state, Taken))
      while (state_.exchange(Contended) != Free)
        syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, Contended, nullptr);
  }
  void unlock() {
    if (state_.exchange(Free) == Contended)
      syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
  }

private:
  enum : int { Free, Taken, Contended };
  std::atomic<int> state_ = Free;
};

} // namespace weft::ranks
