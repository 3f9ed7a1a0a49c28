#include "runtime/layout.h"

#include "base/machine.h"
#include "coll/basic.h"
#include "host/communicators.h"
#include "net/network.h"
#include "p2p/service.h"
#include "p2p/wait.h"

#include <algorithm>

namespace weft {
namespace {

// What each of the parent's ranks tells the others.
struct Proposal {
  Context nonce; // the first rank's becomes the context of a new layout
  std::uint32_t block;
  std::uint16_t team_size;
  std::uint16_t uniform;
};

void gather_between_processes(Parent &parent, const Proposal &mine, Proposal *all) {
  // In a region without the clause, other threads may be in a collective on MPI_COMM_WORLD.
  const MPI_Comm comm = parent.comm == MPI_COMM_WORLD ? world_for_entries() : parent.comm;
  parent.log.open_exchange = mine.nonce;
  host::Allgather gathering(comm, &mine, sizeof mine, all);
  const auto has_finished = [&] { return gathering.has_finished(); };
  current_call = "the entry of its region";
  wait_until(*parent.members.front(), has_finished, {.rings_no_bell = true});
  parent.log.open_exchange = 0;
}

std::vector<Proposal> exchange(Parent &parent, int team_size, bool uniform) {
  const Proposal mine{fresh_context(), parent.block, static_cast<std::uint16_t>(team_size),
                      static_cast<std::uint16_t>(uniform ? 1 : 0)};
  std::vector<Proposal> all(parent.processes.size(), mine);
  if (all.size() == 1)
    return all;
  if (Counters *counters = parent.members.front()->counters)
    ++counters->values[static_cast<std::size_t>(Counter::layout_exchanges)];
  if (parent.outer_comm != nullptr) {
    coll::allgather_bytes(*parent.outer_comm, &mine, sizeof mine, all.data());
    return all;
  }
  gather_between_processes(parent, mine, all.data());
  if (parent.log.parent_id == 0)
    parent.log.parent_id = all.front().nonce;
  for (std::size_t rank = 0; rank < all.size(); ++rank)
    note_exchange_with(parent.processes[rank], all[rank].nonce);
  return all;
}

void check_promise(const std::vector<Proposal> &all) {
  if (std::ranges::none_of(all, &Proposal::uniform))
    return;
  for (std::size_t rank = 1; rank < all.size(); ++rank)
    if (all[rank].team_size != all.front().team_size)
      fail(MPI_ERR_OTHER,
           "the `uniform` promise is broken: the parent's rank 0 has %d threads, but its rank %zu "
           "has %d; give all the same team size, or drop `uniform`",
           all.front().team_size, rank, all[rank].team_size);
}

GroupRef make_group(const Parent &parent, const std::vector<Proposal> &all) {
  Group::Builder members;
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    const int home = parent.processes[rank];
    const int threads = all[rank].team_size;
    for (int thread = 0; thread < threads; ++thread)
      members.add({home, all[rank].block * max_team_size + thread,
                         static_cast<std::uint32_t>(
                             home == process.rank ? place_of_thread(thread, threads) : 0)});
  }
  return members.finish();
}

void adopt(Member &member, const Parent &parent, const Address &address) {
  member.team_handle = parent.team_handle;
  member.parent = parent.comm;
  member.outer_parent = parent.outer_comm;
  member.self = std::make_shared<Comm>(member, fresh_context(), Group::of({address}));
  member.self->handle = MPI_COMM_SELF;
}

Layout &find_or_make_layout(Parent &parent, const std::vector<Proposal> &all) {
  std::vector<int> sizes(all.size());
  std::ranges::transform(all, sizes.begin(), &Proposal::team_size);
  Layout &layout = parent.layouts[sizes];
  if (!layout.comms.empty())
    return layout;
  warn_if_team_is_confined(parent.team_size);
  const GroupRef group = make_group(parent, all);
  for (Member *member : std::span(parent.members).first(sizes[parent.rank])) {
    const Comm &team =
        *layout.comms.emplace_back(std::make_shared<Comm>(*member, all.front().nonce, group));
    if (member->self == nullptr)
      adopt(*member, parent, team.peers[team.rank]);
  }
  return layout;
}

[[gnu::noinline]] Layout &exchange_layout(Parent &parent, int team_size, bool uniform) {
  parent.provide_members(team_size);
  if (process.size > 1)
    start_service();
  const std::vector<Proposal> all = exchange(parent, team_size, uniform);
  check_promise(all);
  Layout &layout = find_or_make_layout(parent, all);
  if (all.size() == 1 || std::ranges::all_of(all, &Proposal::uniform)) {
    parent.uniform_layouts.resize(parent.members.size() + 1);
    parent.uniform_layouts[team_size] = &layout;
  }
  log_entry(parent, false);
  return layout;
}

} // namespace

Layout &agree_on_layout(Parent &parent, int team_size, bool uniform) {
  parent.team_size = team_size;
  const bool is_alone = parent.processes.size() == 1;
  // Between thread ranks nothing would notice a broken promise later, and asking is cheap.
  const bool trusts = is_alone || (uniform && !settings.check && parent.outer_comm == nullptr);
  Layout *known = trusts && team_size < std::ssize(parent.uniform_layouts)
                      ? parent.uniform_layouts[team_size]
                      : nullptr;
  if (known == nullptr)
    return exchange_layout(parent, team_size, uniform);
  if (!is_alone)
    log_entry(parent, true);
  return *known;
}

} // namespace weft
