#include "rma/passive.h"

#include "base/causality.h"
#include "p2p/wait.h"
#include "rma/completion.h"

#include <algorithm>
#include <ranges>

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
  queue.request(target, exclusive ? Opcode::LockExclusive : Opcode::LockShared, reply);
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

// Asks those of the ranks that are on other nodes, all before it waits for any. Returns the answer
// of each rank in turn.
template <class Ranks>
std::vector<std::uint32_t> ask_other_nodes(Window &window, const Ranks &ranks, Opcode opcode) {
  std::vector<std::uint32_t> answers(ranks.size());
  std::deque<Request> replies;
  for (std::size_t index = 0; index < ranks.size(); ++index)
    if (const Target &target = window.targets[ranks[index]]; !target.is_on_node()) {
      OperationQueue &queue = window.queue_to(target);
      queue.request(target, opcode, replies.emplace_back(queue.owner),
                    Buffer::of_bytes(&answers[index], sizeof answers[index]));
    }
  for (const Request &reply : replies)
    wait(reply);
  return answers;
}

// To the target's node. Returns the kinds that it knew before.
[[gnu::noinline]] LockKinds::Set announce(Window &window, const Target &target,
                                          LockKinds::Set kind) {
  if (!target.is_on_node())
    return ask_other_nodes(window, std::array{target.rank},
                           kind == LockKinds::all ? Opcode::AnnounceAll : Opcode::AnnounceExclusive)
        .front();
  LockKinds &kinds = window.table().lock_kinds();
  const LockKinds::Set before = kinds.add(kind);
  wait_until(window.owner.main, [&] { return kinds.is_ready_for(kind); }, {.rings_no_bell = true});
  return before;
}

[[gnu::noinline]] void make_all_take_locks(Window &window) {
  LockKinds &kinds = window.table().lock_kinds();
  if (!kinds.has_any(LockKinds::all_take_locks)) {
    if ((announce(window, window.targets[0], LockKinds::exclusive) & LockKinds::all) != 0) {
      announce(window, window.self(), LockKinds::exclusive);
      ask_other_nodes(window, window.comm->group->leaders(), Opcode::AnnounceExclusive);
    }
    kinds.add(LockKinds::exclusive | LockKinds::all_take_locks);
  }
  window.all_take_locks = true;
}

// Takes all locks in one round trip, or none.
bool try_to_share_all(Window &window) {
  auto held = ask_other_nodes(window, std::views::iota(0, window.comm->size), Opcode::TryShare);
  for (const int rank : window.table().ranks_on_node)
    held[rank] = window.targets[rank].shared->lock.try_share() ? 1 : 0;
  if (std::ranges::count(held, 0) == 0)
    return true;
  for (const Target &target : window.targets)
    if (held[target.rank] != 0 && target.is_on_node())
      window.exposure.release_lock(target);
    else if (held[target.rank] != 0)
      window.queue_to(target).unlock(target);
  return false;
}

Hold acquire_all(Window &window) {
  LockKinds &kinds = window.table().lock_kinds();
  if (!kinds.has_any(LockKinds::all | LockKinds::exclusive)) [[unlikely]]
    kinds.add(LockKinds::all |
              (announce(window, window.targets[0], LockKinds::all) & LockKinds::exclusive));
  if (kinds.try_open_epoch())
    return Hold::Counted;
  // Two ranks that waited for locks in different orders could each hold up the other for good.
  if (window.table().ranks_on_node.size() == window.targets.size() || !try_to_share_all(window))
    for (const Target &target : window.targets)
      acquire(window, target, false);
  return Hold::Locked;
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
  if (exclusive && !unchecked && !window.all_take_locks) [[unlikely]]
    make_all_take_locks(window);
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

void lock_all(Window &window, bool unchecked) {
  {
    const ObjectSection section(window.owner.lock);
    window.epochs.lock_all();
  }
  if (unchecked)
    return;
  const Hold hold = acquire_all(window);
  told_other_process.takes_effect();
  const ObjectSection section(window.owner.lock);
  window.epochs.settle_all(hold);
}

void unlock_all(Window &window) {
  Hold held{};
  {
    const ObjectSection section(window.owner.lock);
    held = window.epochs.unlock_all();
  }
  if (held == Hold::Locked)
    for (const Target &target : window.targets)
      if (!target.is_on_node())
        queue_behind_data(window, target).unlock(target);
  complete_all_operations(window, Completion::AtTarget);
  if (held == Hold::Locked) {
    for (const int rank : window.table().ranks_on_node)
      window.exposure.release_lock(window.targets[rank]);
  } else if (held == Hold::Counted) {
    window.table().lock_kinds().close_epoch();
  }
  report_range_errors(window);
}

} // namespace weft::rma
