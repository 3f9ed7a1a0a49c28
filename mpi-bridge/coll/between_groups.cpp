// The collectives of an intercommunicator in which a whole group gets the same, or gives one
// result.

#include "coll/algorithms.h"
#include "coll/patterns.h"

namespace weft::coll {
namespace {

constexpr Peer remote_leader{0, true};

// Reduces within the group, and gives its first rank the other group's result in `theirs`.
void reduce_and_trade(const Plan &plan, const Tree &tree, Partial &partial, const Buffer &theirs) {
  reduce_up(plan, tree, partial);
  if (tree.has_parent())
    return;
  plan.schedule.send(remote_leader, partial.buffer());
  plan.schedule.receive(remote_leader, theirs);
  plan.wait();
}

} // namespace

void barrier_between_groups(const Plan &plan) {
  const Tree tree = plan.tree(0);
  Partial empty{};
  reduce_and_trade(plan, tree, empty, nothing());
  pass_down(plan, tree, nothing());
}

void bcast_between_groups(const Plan &plan) {
  const Call &call = plan.call;
  if (call.root == MPI_ROOT)
    plan.schedule.send(remote_leader, call.send.base);
  if (call.root < 0)
    return;
  if (plan.at.me == 0)
    plan.schedule.receive({call.root, true}, call.receive.base);
  plan.wait();
  pass_down(plan, plan.tree(0), call.receive.base);
}

void allgather_between_groups(const Plan &plan) {
  Schedule &schedule = plan.schedule;
  const int peers = static_cast<int>(plan.comm().peers.size());
  const PackedBlocks all = PackedBlocks::of(schedule, plan.call.receive, peers, nullptr);
  schedule.send(remote_leader, plan.call.send.base);
  for (int peer = 0; plan.at.me == 0 && peer < peers; ++peer)
    schedule.receive({peer, true}, all[peer]);
  plan.wait();
  pass_down(plan, plan.tree(0), all[Range{0, peers}]);
  all.unpack(schedule);
}

void reduce_between_groups(const Plan &plan) {
  const Call &call = plan.call;
  if (call.root == MPI_ROOT)
    plan.schedule.receive(remote_leader, call.receive.base);
  if (call.root < 0)
    return;
  Partial partial = Partial::of_input(plan);
  reduce_up(plan, plan.tree(0), partial);
  if (plan.at.me == 0)
    plan.schedule.send({call.root, true}, partial.buffer());
}

void allreduce_between_groups(const Plan &plan) {
  const Tree tree = plan.tree(0);
  Partial partial = Partial::of_input(plan);
  reduce_and_trade(plan, tree, partial, plan.call.receive.base);
  pass_down(plan, tree, plan.call.receive.base);
}

void reduce_scatter_between_groups(const Plan &plan) {
  Schedule &schedule = plan.schedule;
  const Call &call = plan.call;
  const Tree tree = plan.tree(0);
  Partial partial = Partial::of_input(plan);
  const std::size_t size = tree.has_parent() ? 0 : partial.bytes();
  const Buffer theirs = Buffer::of_bytes(schedule.scratch(size), size);
  reduce_and_trade(plan, tree, partial, theirs);
  if (tree.has_parent())
    return plan.receive(0, call.receive.base);
  std::size_t offset = 0;
  for (int rank = 0; rank < plan.comm().size; ++rank) {
    const Buffer part = segment_of(theirs, offset, call.part_of(rank) * partial.item_size);
    offset += part.bytes();
    if (rank == 0)
      schedule.copy(call.receive.base, part);
    else
      schedule.send({rank}, part);
  }
}

} // namespace weft::coll
