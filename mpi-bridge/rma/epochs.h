// Which epochs a rank has open on a window, and the rules for opening and closing them. Whatever
// breaks a rule throws MPI_ERR_RMA_SYNC and changes nothing.
//
// Changes need the rank's lock. The checks that operations and flushes make do not.
#pragma once

#include "base/compiler.h"

#include <atomic>
#include <span>
#include <vector>

namespace weft::rma {

class Epochs {
public:
  enum class Hold : std::uint8_t {
    None,
    Changing, // a task is in MPI_Win_lock or MPI_Win_unlock
    Locked,
    Unchecked, // locked with MPI_MODE_NOCHECK
    Started,
  };

  explicit Epochs(int size) : holds_(size) {}

  WEFT_INLINE void note_access(int target) {
    if (access() < Access::FenceUsed && hold(target) <= Hold::Changing) [[unlikely]]
      use_fence_or_fail(target);
  }
  WEFT_INLINE void check_passive() const {
    if (access() != Access::Locks && access() < Access::AllLocked) [[unlikely]]
      fail_not_passive();
  }
  WEFT_INLINE void check_passive(int target) const {
    if (access() < Access::AllLocked && !is_locked(target)) [[unlikely]]
      fail_not_locked(target);
  }
  void check_all_closed() const;

  void fence(bool opens);

  void start(std::vector<int> targets);
  // Returns the targets.
  std::vector<int> complete();
  void post();
  void check_posted() const;
  void end_exposure() { exposed_ = false; }

  // Each is followed by settle().
  void begin_lock(int target);
  Hold begin_unlock(int target);
  void settle(int target, Hold hold);

  void lock_all(bool unchecked);
  // Returns whether the locks were really taken.
  bool unlock_all();

private:
  // From FenceUsed on, every target may be accessed.
  enum class Access : std::uint8_t {
    None,
    FenceUnused, // a fence opens an epoch only if an operation follows
    Started,
    Locks,
    FenceUsed,
    AllLocked,
    AllUnchecked,
  };

  Access access() const { return access_.load(std::memory_order_relaxed); }
  Hold hold(int target) const { return holds_[target].load(std::memory_order_relaxed); }
  bool is_locked(int target) const {
    return hold(target) == Hold::Locked || hold(target) == Hold::Unchecked;
  }
  void set(Access access) { access_.store(access, std::memory_order_relaxed); }
  void set(int target, Hold hold) { holds_[target].store(hold, std::memory_order_relaxed); }

  void use_fence_or_fail(int target);
  void check_no_access() const;
  void check_not_exposed() const;
  [[noreturn]] WEFT_COLD void fail_still_open() const;
  [[noreturn]] WEFT_COLD static void fail_not_passive();
  [[noreturn]] WEFT_COLD static void fail_not_locked(int target);

  std::atomic<Access> access_ = Access::None;
  std::vector<std::atomic<Hold>> holds_;
  std::vector<int> started_;
  int locks_ = 0;
  bool exposed_ = false;
};

} // namespace weft::rma
