#include "rma/passive.h"

#include "base/causality.h"
#include "p2p/wait.h"
#include "rma/completion.h"

namespace weft::rma {
namespace {

using Hold = Epochs::Hold;

[[gnu::noinline]] void wait_for_lock(Window &window, const Target &target,
                                     WindowLock::Claim claim) {
  wait_until(window.owner.main, [&] { return target.shared->lock.is_granted(claim); });
}

[[gnu::noinline]] void request_lock(Window &window, const Target &target, bool exclusive) {
  OperationQueue &queue = window.queue_to(target);
  Request reply(queue.owner);
  queue.request_lock(target, exclusive, reply);
  wait(reply);
}

[[gnu::noinline]] bool reuse_lock(Window &window, const Target &target, bool exclusive) {
  const ObjectSection section(window.owner.lock);
  return window.kept_lock->reuse(target, exclusive);
}

void unlock_on_other_node(Window &window, const Target &target) {
  OperationQueue &queue = queue_behind_data(window, target);
  bool keeps = false;
  {
    const ObjectSection section(window.owner.lock);
    keeps = window.kept_lock->is_worth_keeping(target);
  }
  if (keeps) {
    keeps = queue.unlock_if_wanted(target);
  } else {
    queue.unlock(target);
    queue.wait_for(queue.last_reply());
  }
  const ObjectSection section(window.owner.lock);
  window.kept_lock->note_unlock(queue, target, keeps);
}

void acquire(Window &window, const Target &target, bool exclusive) {
  if (!target.is_on_node())
    request_lock(window, target, exclusive);
  else if (const auto claim = window.exposure.claim_lock(target, exclusive, window.exposure.rank);
           !target.shared->lock.is_granted(claim))
    wait_for_lock(window, target, claim);
  told_other_process.takes_effect();
}

[[gnu::noinline]] void complete_and_release(Window &window, const Target &target, bool is_locked) {
  if (is_locked && !target.is_on_node())
    return unlock_on_other_node(window, target);
  complete_operations(window, target, Completion::AtTarget);
  if (is_locked)
    window.exposure.release_lock(target);
}

void settle(Window &window, const Target &target, Hold hold) {
  const ObjectSection section(window.owner.lock);
  window.epochs.settle(target.rank, hold);
}

} // namespace

[[gnu::flatten]] void lock(Window &window, const Target &target, bool exclusive, bool unchecked) {
  {
    const ObjectSection section(window.owner.lock);
    window.epochs.begin_lock(target.rank);
  }
  if (!unchecked && (target.is_on_node() || !reuse_lock(window, target, exclusive)))
    acquire(window, target, exclusive);
  settle(window, target, unchecked ? Hold::Unchecked : Hold::Locked);
}

[[gnu::flatten]] void unlock(Window &window, const Target &target) {
  Hold held{};
  {
    const ObjectSection section(window.owner.lock);
    held = window.epochs.begin_unlock(target.rank);
  }
  if (held == Hold::Locked && target.is_mapped) [[likely]]
    window.exposure.release_lock(target); // which orders the memory too
  else
    complete_and_release(window, target, held == Hold::Locked);
  settle(window, target, Hold::None);
  report_range_errors(window);
}

// The program may load and store on the node without a call that could take a lock later.
void lock_all(Window &window, bool unchecked) {
  {
    const ObjectSection section(window.owner.lock);
    window.epochs.lock_all(unchecked);
  }
  if (!unchecked)
    for (const int rank : window.table().ranks_on_node)
      acquire(window, window.targets[rank], false);
}

void lock_on_first_use(Window &window, const Target &target) {
  Hold found{};
  wait_until(window.owner.main, [&] {
    const ObjectSection section(window.owner.lock);
    found = window.epochs.begin_lock_on_use(target.rank);
    return found != Hold::Changing;
  });
  if (found == Hold::Locked)
    return;
  acquire(window, target, false);
  settle(window, target, Hold::Locked);
  window.owner.wake(); // other tasks may wait for the same lock
}

void unlock_all(Window &window) {
  std::optional<std::vector<int>> elsewhere;
  {
    const ObjectSection section(window.owner.lock);
    elsewhere = window.epochs.unlock_all();
  }
  if (elsewhere)
    for (const int rank : *elsewhere)
      queue_behind_data(window, window.targets[rank]).unlock(window.targets[rank]);
  complete_all_operations(window, Completion::AtTarget);
  if (elsewhere)
    for (const int rank : window.table().ranks_on_node)
      window.exposure.release_lock(window.targets[rank]);
  report_range_errors(window);
}

} // namespace weft::rma
