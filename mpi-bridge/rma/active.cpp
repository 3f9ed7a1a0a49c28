#include "rma/active.h"

#include "base/causality.h"
#include "coll/basic.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/wait.h"
#include "rma/completion.h"

namespace weft::rma {
namespace {

// Posts and completions are flags in the target's SharedState, or else empty messages on the
// window's communicator. They are made under MPI_MODE_NOCHECK too, so that asserting it on one side
// only cannot hang.
constexpr int posted_tag = 0;
constexpr int completed_tag = 1;

Buffer nothing() { return Buffer::of_bytes(nullptr, 0); }

bool uses_flags(const Target &origin, const Target &target) {
  return origin.is_on_node() && target.is_on_node() &&
         origin.node_index < static_cast<int>(target.shared->posted_to.size()) * 64;
}

std::atomic<std::uint64_t> &flag_word(const Target &origin, const Target &target) {
  return target.shared->posted_to[origin.node_index / 64];
}

std::uint64_t flag_bit(const Target &origin) { return std::uint64_t{1} << origin.node_index % 64; }

void wake(const Window &window, int rank) { shm::doorbell_of(window.comm->peers[rank]).ring(); }

std::vector<int> ranks_in_window(const Window &window, const Group &group) {
  std::vector<int> ranks;
  ranks.reserve(group.size());
  for (const Address &member : group.members()) {
    const int rank = window.comm->group->rank_of(member);
    if (rank == MPI_UNDEFINED)
      fail(MPI_ERR_GROUP, "rank %zu of the group has no part in the window", ranks.size());
    ranks.push_back(rank);
  }
  return ranks;
}

} // namespace

void fence(Window &window, int modes) {
  {
    const ObjectSection section(window.owner.lock);
    window.epochs.fence((modes & MPI_MODE_NOSUCCEED) == 0);
  }
  if (window.newest_queue() != nullptr) // else the barrier orders all
    complete_all_operations(window, Completion::AtTarget);
  // Needed under MPI_MODE_NOPRECEDE too: what follows takes effect at once.
  coll::barrier(*window.comm);
  report_range_errors(window);
}

void post(Window &window, const Group &origins) {
  const std::vector<int> ranks = ranks_in_window(window, origins);
  const ObjectSection section(window.owner.lock);
  window.epochs.post();
  for (const int origin : ranks) {
    if (const Target &theirs = window.targets[origin]; uses_flags(theirs, window.self())) {
      window.self().shared->open_origins.fetch_add(1);
      flag_word(theirs, window.self()).fetch_or(flag_bit(theirs));
      wake(window, origin);
      continue;
    }
    start_receive(window.handshakes.emplace_back(window.owner.main),
                  window.comm->pattern(origin, completed_tag), nothing());
    start_send(window.handshakes.emplace_back(window.owner.main),
               window.comm->route(origin, posted_tag), nothing());
  }
}

void start(Window &window, const Group &targets) {
  const std::vector<int> ranks = ranks_in_window(window, targets);
  {
    const ObjectSection section(window.owner.lock);
    window.epochs.start(ranks);
  }
  const Target &self = window.self();
  for (const int rank : ranks) {
    if (const Target &target = window.targets[rank]; uses_flags(self, target))
      wait_until(window.owner.main,
                 [&] { return (flag_word(self, target).load() & flag_bit(self)) != 0; });
    else
      receive(window.owner.main, window.comm->pattern(rank, posted_tag), nothing());
  }
  told_other_process.takes_effect();
}

void complete(Window &window) {
  std::vector<int> ranks;
  {
    const ObjectSection section(window.owner.lock);
    ranks = window.epochs.complete();
  }
  // To another node, the notice of completion travels behind the data, which saves a round trip. A
  // dynamic window needs that trip to learn of its errors.
  const auto follows_data = [&](int rank) {
    return !window.targets[rank].is_on_node() && !window.exposure.dynamic;
  };
  const Target &self = window.self();
  for (const int rank : ranks) {
    const Target &target = window.targets[rank];
    const Route route = window.comm->route(rank, completed_tag);
    if (follows_data(rank)) {
      queue_behind_data(window, target).notify(target, route.envelope);
      continue;
    }
    if (!target.is_mapped) // else the flag or the message orders all
      complete_queues(window, target.process, Completion::AtTarget);
    if (uses_flags(self, target)) {
      flag_word(self, target).fetch_and(~flag_bit(self));
      target.shared->open_origins.fetch_sub(1);
      wake(window, rank);
    } else {
      send(window.owner.main, route, nothing());
    }
  }
  if (std::ranges::any_of(ranks, follows_data)) {
    progress(window.owner.own_endpoint()); // which sends the frames that have gathered
    for (OperationQueue *queue = window.newest_queue(); queue != nullptr; queue = queue->older)
      queue->wait_for(queue->last_reply());
  }
  report_range_errors(window);
}

bool try_end_exposure(Window &window) {
  const ObjectSection section(window.owner.lock);
  window.epochs.check_posted();
  while (!window.handshakes.empty() && window.handshakes.front().is_complete())
    window.handshakes.pop_front();
  if (!window.handshakes.empty() || window.self().shared->open_origins.load() != 0)
    return false;
  window.epochs.end_exposure();
  return true;
}

} // namespace weft::rma
