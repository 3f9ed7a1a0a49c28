// The coarser lock granularities that the build option WEFT_LOCKING offers for comparison. In the
// default build, all in here compiles to nothing.
//
//   global        one lock, held throughout each MPI call except while it waits
//   brief-global  one lock, held wherever a shared object is touched
//   per-object    a lock for each rank, mailbox and VCI
//   lock-free     mailboxes are lock-free, and a rank that is not shared takes no lock
#pragma once

#include "base/counters.h"

#include <mutex>
#include <utility>

#ifndef WEFT_LOCKING
#define WEFT_LOCKING LockFree
#endif

namespace weft {

enum class Locking : std::uint8_t { Global, BriefGlobal, PerObject, LockFree };
inline constexpr Locking locking = Locking::WEFT_LOCKING;

inline std::mutex global_lock;
inline WEFT_THREAD_LOCAL unsigned global_lock_depth = 0;

template <bool needed> class GlobalSection {
public:
  WEFT_INLINE GlobalSection() {
    if (needed && global_lock_depth++ == 0) {
      global_lock.lock();
      count(Counter::locks_taken);
    }
  }
  WEFT_INLINE ~GlobalSection() {
    if (needed && --global_lock_depth == 0)
      global_lock.unlock();
  }
  GlobalSection(const GlobalSection &) = delete;
  GlobalSection &operator=(const GlobalSection &) = delete;
};

// Spans an MPI call.
using CallSection = GlobalSection<locking == Locking::Global>;

// Spans the time in which a call waits for other threads.
class CallPause {
public:
  WEFT_INLINE CallPause() {
    if (locking == Locking::Global && global_lock_depth != 0) {
      depth_ = std::exchange(global_lock_depth, 0);
      global_lock.unlock();
    }
  }
  WEFT_INLINE ~CallPause() {
    if (locking == Locking::Global && depth_ != 0) {
      global_lock.lock();
      global_lock_depth = depth_;
    }
  }
  CallPause(const CallPause &) = delete;
  CallPause &operator=(const CallPause &) = delete;

private:
  unsigned depth_ = 0;
};

} // namespace weft
