#include "runtime/layout.h"

#include "base/machine.h"
#include "coll/basic.h"
#include "coll/digest.h"
#include "comm/group_algebra.h"
#include "host/communicators.h"
#include "host/library_progress.h"
#include "net/network.h"
#include "p2p/service.h"
#include "p2p/wait.h"

#include <algorithm>

namespace weft {
namespace {

// Of the turns of a wait for the other processes, every so many go to the host library.
constexpr unsigned host_poll_interval = 32;

// What each of the parent's ranks tells the others about a combination that is new.
struct Proposal {
  Context nonce; // the first rank's becomes the context of a new layout
  std::uint32_t block;
  std::uint16_t team_size;
  std::uint16_t uniform;
};

// What follows from all proposals.
struct Outcome {
  GroupRef group;
  Context context;
  bool is_uniform;
};

// Waits for the other processes, which may first need this one's process-level messages to move.
template <class Condition>
void wait_for_entry(Parent &parent, bool is_in_library, Condition holds) {
  current_call = "the entry of its region";
  current_scope = 0;
  unsigned turns = 0;
  const auto poll_and_look = [&] {
    ++turns;
    if (turns % host_poll_interval == 0 || turns > longest_spin || core_is_crowded())
      host::make_progress(world_for_entries());
    return holds();
  };
  wait_until(parent.members.front()->main, poll_and_look,
             {.rings_no_bell = true, .depends_on_library = is_in_library});
}

// The sum, over the parent's ranks, of a digest of what each asks for. It takes log2(size) steps.
std::uint64_t fingerprint_of_entry(Parent &parent, const Proposal &mine) {
  std::uint64_t sum = coll::digest_of(parent.rank, 2 * mine.team_size + mine.uniform);
  if (parent.outer_comm != nullptr) {
    run(parent.outer_comm->owner.main, *coll::make_sum(*parent.outer_comm, sum));
    return sum;
  }
  Endpoint &endpoint = parent.first_threads->owner.main;
  const std::unique_ptr<Operation> summing =
      coll::make_sum(*parent.first_threads, sum, coll::Checked::No);
  {
    const ObjectSection section(endpoint.lock);
    summing->start();
  }
  wait_for_entry(parent, false, [&] {
    const ObjectSection section(endpoint.lock);
    return summing->advance();
  });
  return sum;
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

// With `only_first`, of each team's first thread alone.
GroupRef make_group(const Parent &parent, const std::vector<Proposal> &all, bool only_first) {
  Group::Builder members;
  for (int rank = 0; rank < parent.size(); ++rank) {
    const int home = parent.process_of(rank);
    const int threads = only_first ? 1 : all[rank].team_size;
    for (int thread = 0; thread < threads; ++thread)
      members.add({home, all[rank].block * max_team_size + thread,
                   static_cast<std::uint32_t>(
                       home == process.rank ? place_of_thread(thread, threads) : 0)});
  }
  return members.finish();
}

Outcome outcome_of(const Parent &parent, const std::vector<Proposal> &all) {
  check_promise(all);
  return {make_group(parent, all, false), all.front().nonce,
          all.size() == 1 || std::ranges::all_of(all, &Proposal::uniform)};
}

Outcome gather_between_processes(Parent &parent, const Proposal &mine) {
  std::vector<Proposal> all(parent.size());
  // In a region without the clause, other threads may be in a collective on MPI_COMM_WORLD.
  host::Allgather gathering(parent.comm == MPI_COMM_WORLD ? world_for_entries() : parent.comm,
                            &mine, sizeof mine, all.data());
  wait_for_entry(parent, true, [&] { return gathering.has_finished(); });
  if (has_network())
    host::flush_after_own_call();
  if (parent.first_threads == nullptr) {
    parent.log.parent_id = all.front().nonce;
    for (int rank = 0; rank < parent.size(); ++rank)
      note_exchange_with(parent.process_of(rank), all[rank].nonce);
    parent.first_threads = std::make_shared<Comm>(*parent.members.front(), all.back().nonce,
                                                  make_group(parent, all, true));
  }
  return outcome_of(parent, all);
}

Outcome gather_proposals(Parent &parent, const Proposal &mine) {
  if (parent.size() == 1)
    return outcome_of(parent, {mine});
  if (parent.outer_comm == nullptr)
    return gather_between_processes(parent, mine);
  return *coll::gather_once(*parent.outer_comm, mine, [&](const std::vector<Proposal> &all) {
    return outcome_of(parent, all);
  });
}

Layout &find_or_make_layout(Parent &parent, const Outcome &outcome) {
  const auto known = std::ranges::find_if(parent.layouts, [&](const Layout &each) {
    return compare(*each.group, *outcome.group) == MPI_IDENT;
  });
  Layout &layout = known != parent.layouts.end() ? *known : parent.layouts.emplace_back();
  if (layout.group == nullptr) {
    warn_if_team_is_confined(parent.team_size);
    layout.group = outcome.group;
    layout.context = outcome.context;
    layout.first_rank = outcome.group->rank_of(parent.members.front()->address);
    layout.comms.resize(parent.team_size);
  }
  if (outcome.is_uniform) {
    parent.uniform_layouts.resize(parent.members.size() + 1);
    parent.uniform_layouts[parent.team_size] = &layout;
  }
  return layout;
}

// All of the parent's ranks have seen the same entries, so all know a fingerprint or none does.
Layout &ask_other_ranks(Parent &parent, const Proposal &mine) {
  if (Counters *counters = parent.members.front()->counters)
    ++counters->values[static_cast<std::size_t>(Counter::layout_exchanges)];
  // The first entry shows where the ranks are, and that all have come to this parent.
  if (parent.layouts.empty())
    return find_or_make_layout(parent, gather_proposals(parent, mine));
  Layout *&known = parent.by_fingerprint[fingerprint_of_entry(parent, mine)];
  if (known == nullptr)
    known = &find_or_make_layout(parent, gather_proposals(parent, mine));
  return *known;
}

[[gnu::noinline]] Layout &exchange_layout(Parent &parent, int team_size, bool uniform) {
  parent.provide_members(team_size);
  if (process.size > 1)
    start_service();
  const Proposal mine{fresh_context(), parent.block, static_cast<std::uint16_t>(team_size),
                      static_cast<std::uint16_t>(uniform ? 1 : 0)};
  const bool asks_processes = parent.size() > 1 && parent.outer_comm == nullptr;
  if (asks_processes)
    parent.log.open_exchange = mine.nonce;
  Layout &layout = parent.size() > 1 ? ask_other_ranks(parent, mine)
                                     : find_or_make_layout(parent, gather_proposals(parent, mine));
  if (asks_processes) {
    parent.log.last_exchange = parent.log.entries + 1;
    parent.log.open_exchange = 0;
  }
  log_entry(parent, false);
  return layout;
}

} // namespace

Layout &agree_on_layout(Parent &parent, int team_size, bool uniform) {
  parent.team_size = team_size;
  const bool is_alone = parent.size() == 1;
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

Comm &join_layout(Member &member, Layout &layout) {
  const Parent &parent = member.home;
  std::shared_ptr<Comm> &team = layout.comms[member.thread_num];
  team = std::make_shared<Comm>(member, layout.context, with_own_count(layout.group));
  if (member.self == nullptr) {
    member.team_handle = parent.team_handle;
    member.parent = parent.comm;
    member.outer_parent = parent.outer_comm;
    member.self =
        std::make_shared<Comm>(member, fresh_context(), Group::of({team->peers[team->rank]}));
    member.self->handle = MPI_COMM_SELF;
  }
  return *team;
}

} // namespace weft
