#include "rma/active.h"

#include "coll/basic.h"
#include "net/causality.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "rma/completion.h"

namespace weft::rma {
namespace {

// Empty messages on the window's communicator. They are sent under MPI_MODE_NOCHECK too, so that
// asserting it on one side only cannot hang.
constexpr int posted_tag = 0;
constexpr int completed_tag = 1;

Buffer nothing() { return Buffer::of_bytes(nullptr, 0); }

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
  complete_all_operations(window, Completion::AtTarget);
  // Needed under MPI_MODE_NOPRECEDE too: what follows takes effect at once.
  coll::barrier(*window.comm);
  report_misses(window);
}

void post(Window &window, const Group &origins) {
  const std::vector<int> ranks = ranks_in_window(window, origins);
  const ObjectSection section(window.owner.lock);
  window.epochs.post();
  for (const int origin : ranks) {
    start_receive(window.handshakes.emplace_back(window.owner),
                  window.comm->pattern(origin, completed_tag), nothing());
    start_send(window.handshakes.emplace_back(window.owner), window.comm->route(origin, posted_tag),
               nothing());
  }
}

void start(Window &window, const Group &targets) {
  const std::vector<int> ranks = ranks_in_window(window, targets);
  {
    const ObjectSection section(window.owner.lock);
    window.epochs.start(ranks);
  }
  for (const int target : ranks)
    receive(window.owner, window.comm->pattern(target, posted_tag), nothing());
  frame_sent.takes_effect();
}

void complete(Window &window) {
  std::vector<int> ranks;
  {
    const ObjectSection section(window.owner.lock);
    ranks = window.epochs.complete();
  }
  complete_all_operations(window, Completion::AtTarget);
  for (const int target : ranks)
    send(window.owner, window.comm->route(target, completed_tag), nothing());
  report_misses(window);
}

bool try_end_exposure(Window &window) {
  const ObjectSection section(window.owner.lock);
  window.epochs.check_posted();
  while (!window.handshakes.empty() && window.handshakes.front().is_complete())
    window.handshakes.pop_front();
  if (!window.handshakes.empty())
    return false;
  window.epochs.end_exposure();
  return true;
}

} // namespace weft::rma
