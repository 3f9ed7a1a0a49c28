// The lock on a target on another node that an origin keeps between two epochs.
//
// MPI_Win_lock must not return before the lock is held: a program may use it to guard a file or
// shared memory. So the round trip can be saved only by not letting go. An origin that locks one
// target again and again keeps the lock at its unlock, unless another waits for it, and releases it
// when it has not come back within a moment. All is called under the lock of the rank's main
// endpoint.
#pragma once

#include "rma/operation_queue.h"

namespace weft::rma {

class KeptLock : public std::enable_shared_from_this<KeptLock> {
public:
  // In MPI_Win_lock. True if the lock is still held.
  bool reuse(const Target &target, bool exclusive);
  // Before and after an unlock through `queue`.
  bool is_worth_keeping(const Target &target) const {
    return &target == target_ && repeats_ >= repeats_needed_;
  }
  void note_unlock(OperationQueue &queue, const Target &target, bool is_kept);
  // Does not wait for the target.
  void release();

private:
  class Expiry;

  const Target *target_ = nullptr; // of the last MPI_Win_lock
  bool exclusive_ = false;
  bool has_expiry_ = false;
  OperationQueue *kept_through_ = nullptr; // null unless the lock is kept now
  Nanoseconds deadline_ = 0;
  std::uint64_t repeats_ = 0;
  std::uint64_t repeats_needed_ = 16;
};

} // namespace weft::rma
