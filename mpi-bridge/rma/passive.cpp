#include "rma/passive.h"

#include "net/causality.h"
#include "p2p/wait.h"
#include "rma/completion.h"

namespace weft::rma {
namespace {

using Hold = Epochs::Hold;

bool is_here(const Target &target) { return target.link < 0; }

void acquire(Window &window, const Target &target, bool exclusive) {
  if (is_here(target)) {
    std::atomic<bool> granted = false;
    // The acquire pairs with the release in Exposure::unlock().
    if (!target.exposure->lock_or_enqueue({exclusive, &window.owner, &granted}))
      wait_until(window.owner, [&] { return granted.load(std::memory_order_acquire); });
    return;
  }
  Request answer(window.owner);
  window.link_to(target).request_lock(
      target, exclusive ? Command::LockExclusive : Command::LockShared, answer, nullptr);
  wait(answer);
  frame_sent.takes_effect();
}

// For a target in another process, the release is complete with the next flush of its link.
void begin_release(Window &window, const Target &target) {
  if (is_here(target))
    target.exposure->unlock(window.owner);
  else
    window.link_to(target).unlock(target);
}

// Asks all targets at once, and returns how many from rank 0 on are now locked. Holding a lock
// while waiting for a lower one could deadlock, so those after the first refusal are given back.
int try_lock_all(Window &window) {
  const std::span<const Target> targets = window.targets;
  std::vector<std::byte> refusals(targets.size());
  std::deque<Request> answers;
  for (const Target &target : targets) {
    if (is_here(target))
      refusals[target.rank] = std::byte{!target.exposure->try_lock(false)};
    else
      window.link_to(target).request_lock(target, Command::TryLockShared,
                                          answers.emplace_back(window.owner),
                                          &refusals[target.rank]);
  }
  for (const Request &answer : answers)
    wait(answer);
  frame_sent.takes_effect();
  const auto locked = std::ranges::find(refusals, std::byte{1}) - refusals.begin();
  for (const Target &target : targets.subspan(locked))
    if (refusals[target.rank] == std::byte{0})
      begin_release(window, target);
  return static_cast<int>(locked);
}

void settle(Window &window, const Target &target, Hold hold) {
  const ObjectSection section(window.owner.lock);
  window.epochs.settle(target.rank, hold);
}

} // namespace

void lock(Window &window, const Target &target, bool exclusive, bool unchecked) {
  {
    const ObjectSection section(window.owner.lock);
    window.epochs.begin_lock(target.rank);
  }
  if (!unchecked)
    acquire(window, target, exclusive);
  settle(window, target, unchecked ? Hold::Unchecked : Hold::Locked);
}

void unlock(Window &window, const Target &target) {
  Hold held{};
  {
    const ObjectSection section(window.owner.lock);
    held = window.epochs.begin_unlock(target.rank);
  }
  order_memory();
  if (held == Hold::Locked)
    begin_release(window, target);
  if (!is_here(target)) {
    Link &link = window.link_to(target);
    link.wait_for(link.confirm());
  }
  settle(window, target, Hold::None);
  report_misses(window);
}

void lock_all(Window &window, bool unchecked) {
  {
    const ObjectSection section(window.owner.lock);
    window.epochs.lock_all(unchecked);
  }
  if (!unchecked)
    for (const Target &target : window.targets.subspan(try_lock_all(window)))
      acquire(window, target, false);
}

void unlock_all(Window &window) {
  bool locked = false;
  {
    const ObjectSection section(window.owner.lock);
    locked = window.epochs.unlock_all();
  }
  order_memory();
  if (locked)
    for (const Target &target : window.targets)
      begin_release(window, target);
  complete_all_operations(window, Completion::AtTarget);
  report_misses(window);
}

} // namespace weft::rma
