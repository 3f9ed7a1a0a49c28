#include "derive/intercomm.h"

#include "comm/group_algebra.h"
#include "derive/gather.h"
#include "host/errors.h"

#include <algorithm>

namespace weft {
namespace {

// What a leader tells its group.
struct Outcome {
  Context context = no_context;
  std::int32_t remote_size = 0;
  std::int32_t error = MPI_SUCCESS;
};

} // namespace

CommRef connect_groups(Comm &local, int leader,
                       const std::function<Partners()> &find_remote_leader) {
  // Each rank sends its own address, since the leader does not know its place.
  const auto members = coll::gather_once(local, local.peers[local.rank]);
  Outcome outcome;
  std::vector<Address> remote;
  if (local.rank == leader) {
    try {
      const Partners partners = find_remote_leader();
      const Context proposal = fresh_context();
      outcome.context = std::min(proposal, swap_value(partners, proposal));
      remote = swap_lists(partners, *members);
      outcome.remote_size = static_cast<int>(remote.size());
    } catch (const Error &error) {
      outcome.error = host::error_class_of(error.code());
      coll::broadcast_bytes(local, &outcome, sizeof outcome, leader);
      throw;
    }
  }
  coll::broadcast_bytes(local, &outcome, sizeof outcome, leader);
  if (outcome.error != MPI_SUCCESS)
    fail(outcome.error, "the local leader, rank %d, could not reach the remote one", leader);
  remote.resize(outcome.remote_size);
  coll::broadcast_bytes(local, remote.data(), remote.size() * sizeof(Address), leader);

  for (const Address &member : remote)
    if (const int rank = local.group->rank_of(member); rank != MPI_UNDEFINED)
      fail(MPI_ERR_COMM, "the two groups must be disjoint, but local rank %d is in both", rank);
  return child_of(local, outcome.context, local.group, Group::of(remote));
}

CommRef merge(Comm &intercomm, bool high) {
  struct Choice {
    Context proposal;
    std::uint64_t high;
  };
  const Gathered choices(intercomm, Choice{fresh_context(), high});
  for (const bool is_local : {true, false}) {
    const std::span<const Choice> side = is_local ? choices.local() : choices.remote();
    if (std::ranges::any_of(side, [&](const Choice &each) { return each.high != side[0].high; }))
      fail(MPI_ERR_NOT_SAME, "the ranks of the %s group did not all pass the same value for high",
           is_local ? "local" : "remote");
  }
  const bool local_first = (choices.remote()[0].high != 0) == high ? comes_first(intercomm) : !high;
  return child_of(intercomm, choices.all()[0].proposal, both_groups(intercomm, local_first));
}

bool comes_first(const Comm &intercomm) {
  return intercomm.group->members()[0].identity() < intercomm.peers[0].identity();
}

GroupRef both_groups(const Comm &intercomm, bool local_first) {
  return local_first ? union_of(*intercomm.group, *intercomm.remote_group)
                     : union_of(*intercomm.remote_group, *intercomm.group);
}

} // namespace weft
