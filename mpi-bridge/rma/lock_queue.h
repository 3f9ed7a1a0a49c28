// Who holds the lock of MPI_Win_lock on one target, and who is next. One thread at a time.
//
// Nobody starves: the oldest claim is always the next to be granted. Shared claims may join shared
// holders ahead of it, but only `patience` times. Strict order would deadlock a holder that waits
// for a message from a rank whose shared claim stands behind an exclusive one.
#pragma once

#include <algorithm>
#include <vector>

namespace weft::rma {

// A Claim has a member `exclusive`.
template <class Claim> class LockQueue {
public:
  explicit LockQueue(int patience) : patience_(patience) {}

  bool try_acquire(bool exclusive) {
    if (exclusive_ || (exclusive && holders_ != 0))
      return false;
    if (!waiting_.empty()) {
      if (overtaken_ == patience_)
        return false;
      ++overtaken_;
    }
    exclusive_ = exclusive;
    ++holders_;
    return true;
  }

  // After try_acquire has failed.
  void enqueue(const Claim &claim) { waiting_.push_back(claim); }

  // Returns the claims that now hold the lock.
  std::vector<Claim> release() {
    if (--holders_ != 0)
      return {};
    exclusive_ = !waiting_.empty() && waiting_.front().exclusive;
    const auto granted_end =
        exclusive_ ? waiting_.begin() + 1
                   : std::stable_partition(waiting_.begin(), waiting_.end(),
                                           [](const Claim &claim) { return !claim.exclusive; });
    std::vector<Claim> granted(waiting_.begin(), granted_end);
    waiting_.erase(waiting_.begin(), granted_end);
    holders_ = static_cast<int>(granted.size());
    overtaken_ = 0;
    return granted;
  }

private:
  int patience_;
  int overtaken_ = 0;
  int holders_ = 0;
  bool exclusive_ = false;
  std::vector<Claim> waiting_;
};

} // namespace weft::rma
