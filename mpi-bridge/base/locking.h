// The lock of an endpoint, a channel or another object that is mostly used by one thread.
#pragma once

#include "base/assertion.h"
#include "base/backoff.h"
#include "base/lock_levels.h"

#include <atomic>

namespace weft {

// A recursive spin lock that one thread may also keep for a long time, so that its own sections
// need no atomic instruction. Others then fail to take it, unless they take it away first.
//
// The keeper marks a section in `keeper_` and then looks at `holder_`. A thread that takes the lock
// away does the reverse, and pays for the fence that both need between their two steps.
class ObjectLock {
public:
  // Whether the calling thread is in a section.
  WEFT_INLINE bool is_mine() const {
    return (holder() & ~taken_away) == thread_identity() ||
           (keeper() & ~last_section) == (thread_identity() | in_section);
  }
  bool is_kept() const {
    return keeper() != 0 && (keeper() & last_section) == 0 && (holder() & taken_away) == 0;
  }

  // A hint for a stand-in, which has nothing to do while another thread is in a section.
  bool is_in_use() const { return (holder() & ~taken_away) != 0 || (keeper() & in_section) != 0; }

  WEFT_INLINE bool try_lock() {
    const bool taken = keeper() == 0 ? try_lock_unkept() : try_lock_kept();
    count(taken ? Counter::locks_taken : Counter::failed_try_locks);
    return taken;
  }
  // Throws if another thread keeps the lock, and does not share it.
  WEFT_INLINE void lock() {
    if (!try_lock()) [[unlikely]]
      wait_for_lock();
  }
  WEFT_INLINE void unlock() {
    WEFT_ASSERT(is_mine());
    holder_.store(holder() & taken_away, std::memory_order_release);
  }

  // Keeps the lock until stop_keeping(). Only the lock-free level keeps locks.
  void keep() { start_keeping(0); }
  // The same after stop_keeping(), unless the lock has been taken away for good since keep().
  void keep_again() { start_keeping(for_good); }
  // For the keeper: from now on any thread that wants the lock takes it away, and the keeper gets
  // it back after a long run of sections of its own. False if the caller did not keep it.
  bool share();
  // Inside a section, the lock stays held until that ends. False if the caller did not keep it.
  bool stop_keeping() {
    const std::uintptr_t before = keeper();
    if ((before & ~in_section) != thread_identity())
      return false;
    keeper_.store((before & in_section) != 0 ? before | last_section : 0,
                  std::memory_order_release);
    return true;
  }

  // Both let every thread take the lock, whatever its keeper is doing, and cost a system call.
  // After the first, the keeper's next section makes it a kept lock again. It fails during a
  // section.
  bool try_take_away_for_now() { return try_take_away(for_now); }
  void take_away_for_good();

private:
  friend class ObjectSection;

  // In `keeper_`.
  static constexpr std::uintptr_t in_section = 1;
  static constexpr std::uintptr_t last_section = 2;
  // In `holder_`.
  static constexpr std::uintptr_t for_now = 1;
  static constexpr std::uintptr_t for_good = 2;
  static constexpr std::uintptr_t taken_away = for_now | for_good;

  bool is_shared() const { return is_shared_.load(std::memory_order_relaxed); }
  WEFT_INLINE std::uintptr_t holder() const { return holder_.load(std::memory_order_relaxed); }
  // The acquire pairs with the releases in leave_as_keeper() and stop_keeping().
  WEFT_INLINE std::uintptr_t keeper() const { return keeper_.load(std::memory_order_acquire); }

  WEFT_INLINE bool enter_as_keeper() {
    const std::uintptr_t me = thread_identity();
    if (keeper_.load(std::memory_order_relaxed) != me)
      return false;
    WEFT_PAUSE_POINT("lock.keeper_enters");
    keeper_.store(me | in_section, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (holder() == 0) [[likely]]
      return true;
    keeper_.store(me, std::memory_order_release);
    return false;
  }
  WEFT_INLINE void leave_as_keeper() {
    const std::uintptr_t before = keeper_.load(std::memory_order_relaxed);
    keeper_.store((before & last_section) != 0 ? 0 : before & ~in_section,
                  std::memory_order_release);
  }

  // Enters the caller in `holder_`, if no other thread is there, without regard to a keeper.
  WEFT_INLINE bool try_hold() {
    // The acquire pairs with the release in unlock().
    std::uintptr_t before = holder();
    return (before & ~taken_away) == 0 &&
           holder_.compare_exchange_strong(before, before | thread_identity(),
                                           std::memory_order_acquire);
  }
  WEFT_INLINE bool try_lock_unkept() {
    return try_hold() && (keeper() == 0 || settle_with_keeper());
  }
  bool try_lock_kept();
  bool settle_with_keeper();
  bool try_take_away(std::uintptr_t how);
  void start_keeping(std::uintptr_t unless);
  WEFT_COLD void wait_for_lock();

  std::atomic<std::uintptr_t> holder_ = 0;
  std::atomic<std::uintptr_t> keeper_ = 0; // written by the keeper alone
  std::atomic<bool> is_shared_ = false;
  std::uint16_t sections_until_kept_ = 0; // under the lock
};

// Asks for a section that costs no atomic instruction, or none at all.
inline constexpr struct OnlyIfKept {
} only_if_kept;

// Spans the use of one object. Never wait for another rank inside it.
class ObjectSection {
public:
  WEFT_INLINE explicit ObjectSection(ObjectLock &lock) : lock_(lock) {
    if (lock.enter_as_keeper()) [[likely]]
      return;
    entry_ = lock.is_mine() ? Entry::Nested : Entry::Locked;
    if (entry_ == Entry::Locked)
      lock.lock();
  }
  // After these two, test the section before using the object.
  WEFT_INLINE ObjectSection(ObjectLock &lock, std::try_to_lock_t) : lock_(lock) {
    if (!lock.enter_as_keeper()) [[unlikely]]
      entry_ = lock.is_mine() ? Entry::Nested : lock.try_lock() ? Entry::Locked : Entry::Failed;
  }
  WEFT_INLINE ObjectSection(ObjectLock &lock, OnlyIfKept)
      : lock_(lock), entry_(lock.enter_as_keeper() ? Entry::AsKeeper : Entry::Failed) {}
  WEFT_INLINE ~ObjectSection() {
    if (entry_ == Entry::AsKeeper) [[likely]]
      lock_.leave_as_keeper();
    else if (entry_ == Entry::Locked)
      lock_.unlock();
  }
  ObjectSection(const ObjectSection &) = delete;
  ObjectSection &operator=(const ObjectSection &) = delete;

  explicit operator bool() const { return entry_ != Entry::Failed; }

private:
  enum class Entry : std::uint8_t { AsKeeper, Locked, Nested, Failed };

  [[no_unique_address]] GlobalSection<locking <= Locking::BriefGlobal> global_;
  ObjectLock &lock_;
  Entry entry_ = Entry::AsKeeper;
};

} // namespace weft
