#include "rma/kept_lock.h"

#include "p2p/operation.h"
#include "progress/progress_thread.h"

namespace weft::rma {
namespace {

// A lock is kept for a few round trips, which is all that another origin can lose by it.
constexpr Nanoseconds longest_pause = 100 * microsecond;

} // namespace

class KeptLock::Expiry final : public Operation {
public:
  explicit Expiry(std::shared_ptr<KeptLock> lock) : lock_(std::move(lock)) {}

  bool advance() override {
    if (now() < lock_->deadline_)
      return false;
    // The rank has left MPI, so others may have waited for milliseconds. That must stay rare.
    if (lock_->kept_through_ != nullptr && is_progress_thread)
      lock_->repeats_needed_ *= 16;
    lock_->release();
    lock_->has_expiry_ = false;
    return true;
  }
  bool needs_polling() const override { return true; }
  std::string describe() const override { return "the end of MPI_Win_unlock"; }

private:
  std::shared_ptr<KeptLock> lock_; // it may outlive the window
};

bool KeptLock::reuse(const Target &target, bool exclusive) {
  const bool is_repeat = &target == target_ && exclusive == exclusive_ && now() < deadline_;
  repeats_ = is_repeat ? repeats_ + 1 : 0;
  if (is_repeat)
    return std::exchange(kept_through_, nullptr) != nullptr;
  release();
  target_ = &target;
  exclusive_ = exclusive;
  return false;
}

void KeptLock::note_unlock(OperationQueue &queue, const Target &target, bool is_kept) {
  // Another thread has locked another target meanwhile.
  if (&target != target_) {
    if (is_kept)
      queue.unlock(target);
    return;
  }
  deadline_ = now() + longest_pause;
  if (!is_kept)
    return;
  kept_through_ = &queue;
  if (!std::exchange(has_expiry_, true))
    submit_detached(queue.owner.messenger.main, std::make_unique<Expiry>(shared_from_this()));
}

void KeptLock::release() {
  if (OperationQueue *const queue = std::exchange(kept_through_, nullptr))
    queue->unlock(*target_);
}

} // namespace weft::rma
