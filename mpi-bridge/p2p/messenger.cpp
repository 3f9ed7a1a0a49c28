#include "p2p/messenger.h"

#include "base/process.h"
#include "progress/progress_thread.h"
#include "shm/alarm.h"

namespace weft {
namespace {

bool is_kept_and_idle(Endpoint &endpoint) {
  const ObjectSection section(endpoint.lock, only_if_kept);
  return section && !endpoint.has_unfinished_work();
}

} // namespace

Messenger::Messenger(std::uint32_t mailbox)
    : address{process.rank, mailbox, 0}, counters(settings.counts() ? new Counters : nullptr),
      lock(main.lock), main(*this, mailbox, counters) {}

void Messenger::share() {
  // The acquire pairs with the release below: other threads can take the lock.
  if (shared.load(std::memory_order_acquire))
    return;
  if (!lock.share())
    lock.take_away_for_good();
  shared.store(true, std::memory_order_release);
}

BlockedOutside::BlockedOutside() {
  for (Messenger *role = current_messenger; role != nullptr; role = role->outer) {
    const bool is_idle = is_kept_and_idle(role->main);
    if (is_idle && process.size == 1)
      continue;
    start_progress_thread();
    left_.emplace_back(role, false).second = role->lock.stop_keeping();
    ++role->blocked_threads_;
    role->main.inbox.doorbell().arm_for_progress_thread();
    if (!is_idle || !role->main.inbox.is_drained())
      shm::wake_progress_thread();
  }
}

BlockedOutside::~BlockedOutside() {
  for (const auto &[role, kept_lock] : left_) {
    --role->blocked_threads_;
    if (kept_lock && !role->shared) {
      role->lock.keep_again();
      role->main.inbox.doorbell().disarm_for_progress_thread();
    }
  }
}

} // namespace weft
