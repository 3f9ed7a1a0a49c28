// Mutual exclusion at the granularity that the build option WEFT_LOCKING chooses.
//
//   global        one lock, held throughout each MPI call except while it waits
//   brief-global  one lock, held wherever a shared object is touched
//   per-object    a lock for each rank, inbox and VCI
//   lock-free     inboxes are lock-free, and a rank that is not shared takes no lock
//
// Code marks what it needs with CallSection, CallPause and ObjectSection; the sections that a level
// does not need compile to nothing.
#pragma once

#include "base/backoff.h"
#include "base/counters.h"

#include <atomic>
#include <mutex>
#include <utility>

#ifndef WEFT_LOCKING
#define WEFT_LOCKING LockFree
#endif

namespace weft {

enum class Locking : std::uint8_t { Global, BriefGlobal, PerObject, LockFree };
inline constexpr Locking locking = Locking::WEFT_LOCKING;

// A recursive spin lock that one thread may also keep for a long time, so that its own sections
// cost one load. Others then fail to take it.
class ObjectLock {
public:
  WEFT_INLINE bool is_mine() const {
    return (holder_.load(std::memory_order_relaxed) & ~kept) == thread_identity();
  }
  bool is_kept() const { return (holder_.load(std::memory_order_relaxed) & kept) != 0; }

  WEFT_INLINE bool try_lock() {
    // The acquire pairs with the release in unlock().
    std::uintptr_t holder = holder_.load(std::memory_order_relaxed);
    const bool taken = holder == 0 && holder_.compare_exchange_strong(holder, thread_identity(),
                                                                      std::memory_order_acquire);
    count(taken ? Counter::locks_taken : Counter::failed_try_locks);
    return taken;
  }
  // Throws if another thread keeps the lock.
  WEFT_INLINE void lock() {
    if (!try_lock()) [[unlikely]]
      wait_for_lock();
  }
  WEFT_INLINE void unlock() { holder_.store(0, std::memory_order_release); }

  // Takes the lock until stop_keeping(). Only the lock-free level keeps locks.
  void keep() {
    if constexpr (locking == Locking::LockFree) {
      lock();
      holder_.store(thread_identity() | kept, std::memory_order_relaxed);
    }
  }
  void stop_keeping() {
    if (holder_.load(std::memory_order_relaxed) == (thread_identity() | kept))
      unlock();
  }

private:
  static constexpr std::uintptr_t kept = 1;

  WEFT_COLD void wait_for_lock();

  std::atomic<std::uintptr_t> holder_ = 0;
};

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

// Spans the use of one object. Never wait for another rank inside it.
class ObjectSection {
public:
  WEFT_INLINE explicit ObjectSection(ObjectLock &lock) {
    if (!lock.is_mine()) {
      lock.lock();
      taken_ = &lock;
    }
  }
  // Test the section before using the object.
  WEFT_INLINE ObjectSection(ObjectLock &lock, std::try_to_lock_t) {
    if (!lock.is_mine()) {
      entered_ = lock.try_lock();
      taken_ = entered_ ? &lock : nullptr;
    }
  }
  WEFT_INLINE ~ObjectSection() {
    if (taken_ != nullptr)
      taken_->unlock();
  }
  ObjectSection(const ObjectSection &) = delete;
  ObjectSection &operator=(const ObjectSection &) = delete;

  explicit operator bool() const { return entered_; }

private:
  [[no_unique_address]] GlobalSection<locking <= Locking::BriefGlobal> global_;
  ObjectLock *taken_ = nullptr;
  bool entered_ = true;
};

} // namespace weft
