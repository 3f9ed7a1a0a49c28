// Which epochs a rank has open on a window, and the rules for opening and closing them. Whatever
// breaks a rule throws MPI_ERR_RMA_SYNC and changes nothing.
//
// Changes need the lock of the rank's main endpoint, and the checks that operations and flushes
// make need none.
#pragma once

#include "rma/sparse_table.h"

#include <atomic>
#include <vector>

namespace weft::rma {

class Epochs {
public:
  enum class Hold : std::uint8_t {
    None,
    Changing, // a task is in MPI_Win_lock or MPI_Win_unlock
    Locked,
    Unchecked, // locked with MPI_MODE_NOCHECK
    Counted,   // by LockKinds, in place of locks on all
    Started,
  };

  explicit Epochs(int targets) : holds_(targets) {}

  WEFT_INLINE void note_access(int target) {
    if (access() == Access::FenceUnused)
      set(Access::FenceUsed);
    else if (access() < Access::FenceUsed && hold(target) <= Hold::Changing) [[unlikely]]
      fail_no_access(target);
  }
  WEFT_INLINE void check_passive() const {
    if (access() != Access::Locks && access() != Access::AllLocked) [[unlikely]]
      fail_not_passive();
  }
  WEFT_INLINE void check_passive(int target) const {
    if (access() != Access::AllLocked && !is_locked(target)) [[unlikely]]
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

  // The first is followed by the second, unless the epoch is unchecked.
  void lock_all();
  void settle_all(Hold hold) { hold_on_all_ = hold; }
  Hold unlock_all();

private:
  // From FenceUsed on, every target may be accessed.
  enum class Access : std::uint8_t {
    None,
    FenceUnused, // a fence opens an epoch only if an operation follows
    Started,
    Locks,
    FenceUsed,
    AllLocked,
  };

  Access access() const { return access_.load(std::memory_order_relaxed); }
  WEFT_INLINE Hold hold(int target) const { return holds_.get(target); }
  bool is_locked(int target) const {
    const Hold held = hold(target);
    return held == Hold::Locked || held == Hold::Unchecked;
  }
  void set(Access access) { access_.store(access, std::memory_order_relaxed); }
  void set(int target, Hold hold) { holds_.set(target, hold); }

  [[noreturn]] WEFT_COLD void fail_no_access(int target) const;
  void check_no_access() const;
  void check_not_exposed() const;
  [[noreturn]] WEFT_COLD void fail_still_open() const;
  [[noreturn]] WEFT_COLD static void fail_not_passive();
  [[noreturn]] WEFT_COLD static void fail_not_locked(int target);

  std::atomic<Access> access_ = Access::None;
  SparseTable<Hold> holds_;
  std::vector<int> epoch_targets_; // of MPI_Win_start
  int locks_ = 0;
  Hold hold_on_all_ = Hold::None;
  bool exposed_ = false;
};

} // namespace weft::rma
