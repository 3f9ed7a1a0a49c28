// The lock of a rank, a channel or another object that is mostly used by one thread.
#pragma once

#include "base/assertion.h"
#include "base/backoff.h"
#include "base/lock_levels.h"

#include <atomic>

namespace weft {

// A recursive spin lock that one thread may also keep for a long time, so that its own sections
// need no atomic instruction. Others then fail to take it.
class ObjectLock {
public:
  WEFT_INLINE bool is_mine() const {
    return (holder() & ~(kept | in_section)) == thread_identity();
  }
  bool is_kept() const { return (holder() & kept) != 0; }
  // Whether the calling thread keeps the lock and is inside no section of it.
  WEFT_INLINE bool is_kept_and_idle() const { return holder() == (thread_identity() | kept); }

  WEFT_INLINE bool try_lock() {
    // The acquire pairs with the release in unlock().
    std::uintptr_t before = holder();
    const bool taken =
        before == 0 && holder_.compare_exchange_strong(before, thread_identity() | in_section,
                                                       std::memory_order_acquire);
    count(taken ? Counter::locks_taken : Counter::failed_try_locks);
    return taken;
  }
  // Throws if another thread keeps the lock.
  WEFT_INLINE void lock() {
    if (!try_lock()) [[unlikely]]
      wait_for_lock();
  }
  WEFT_INLINE void unlock() {
    WEFT_ASSERT(is_mine());
    const std::uintptr_t before = holder();
    holder_.store((before & kept) != 0 ? before & ~in_section : 0, std::memory_order_release);
  }

  // Takes the lock until stop_keeping(). Only the lock-free level keeps locks.
  void keep() {
    if constexpr (locking == Locking::LockFree) {
      if (is_mine()) {
        holder_.store(holder() | kept, std::memory_order_relaxed);
      } else {
        lock();
        holder_.store(thread_identity() | kept, std::memory_order_relaxed);
      }
    }
  }
  // Inside a section, the lock stays held until that ends. False if the caller did not keep it.
  bool stop_keeping() {
    const std::uintptr_t before = holder();
    if ((before & ~in_section) != (thread_identity() | kept))
      return false;
    holder_.store((before & in_section) != 0 ? before & ~kept : 0, std::memory_order_release);
    return true;
  }

private:
  friend class ObjectSection;

  static constexpr std::uintptr_t kept = 1;
  static constexpr std::uintptr_t in_section = 2;

  WEFT_INLINE std::uintptr_t holder() const { return holder_.load(std::memory_order_relaxed); }
  WEFT_INLINE bool enter_if_kept() {
    if (!is_kept_and_idle())
      return false;
    holder_.store(thread_identity() | kept | in_section, std::memory_order_relaxed);
    return true;
  }
  WEFT_COLD void wait_for_lock();

  std::atomic<std::uintptr_t> holder_ = 0;
};

// Spans the use of one object. Never wait for another rank inside it.
class ObjectSection {
public:
  WEFT_INLINE explicit ObjectSection(ObjectLock &lock) : outermost_(&lock) {
    if (lock.enter_if_kept()) [[likely]]
      return;
    if (lock.is_mine())
      outermost_ = nullptr;
    else
      lock.lock();
  }
  // Test the section before using the object.
  WEFT_INLINE ObjectSection(ObjectLock &lock, std::try_to_lock_t) : outermost_(&lock) {
    if (lock.enter_if_kept()) [[likely]]
      return;
    const bool is_nested = lock.is_mine();
    entered_ = is_nested || lock.try_lock();
    if (is_nested || !entered_)
      outermost_ = nullptr;
  }
  WEFT_INLINE ~ObjectSection() {
    if (outermost_ != nullptr)
      outermost_->unlock();
  }
  ObjectSection(const ObjectSection &) = delete;
  ObjectSection &operator=(const ObjectSection &) = delete;

  explicit operator bool() const { return entered_; }

private:
  [[no_unique_address]] GlobalSection<locking <= Locking::BriefGlobal> global_;
  ObjectLock *outermost_;
  bool entered_ = true;
};

} // namespace weft
