#include "derive/split.h"

#include "comm/group_algebra.h"
#include "derive/exchange.h"

#include <algorithm>

namespace weft {
namespace {

struct Choice {
  Color color;
  std::int64_t key;
  Context proposal; // each part takes the least of its members'
};

GroupRef part_of(const Group &whole, std::span<const Choice> choices, Color color) {
  std::vector<int> ranks;
  for (int rank = 0; rank < whole.size(); ++rank)
    if (choices[rank].color == color)
      ranks.push_back(rank);
  std::ranges::stable_sort(ranks, {}, [&](int rank) { return choices[rank].key; });
  return including(whole, ranks);
}

} // namespace

CommRef split(Comm &comm, Color color, int key) {
  Context context = fresh_context();
  const std::vector<Choice> choices = gather_everyone(comm, Choice{color, key, context});
  if (color == no_color)
    return nullptr;
  for (const Choice &choice : choices)
    if (choice.color == color)
      context = std::min(context, choice.proposal);
  GroupRef remote;
  if (comm.is_inter()) {
    remote = part_of(*comm.remote_group, std::span(choices).subspan(comm.size), color);
    if (remote->size() == 0)
      return nullptr;
  }
  return child_of(comm, context, part_of(*comm.group, choices, color), std::move(remote));
}

CommRef split_by_group(Comm &comm, const Group &group) {
  check_subgroup(comm, group);
  const int rank = group.rank_of(comm.owner.address);
  if (rank == MPI_UNDEFINED)
    return split(comm, no_color, 0);
  CommRef part = split(comm, comm.is_inter() ? 0 : comm.group->rank_of(group.members()[0]), rank);
  if (part != nullptr && compare(*part->group, group) != MPI_IDENT)
    fail(MPI_ERR_GROUP, "the members of the group did not all pass the same group");
  return part;
}

void check_subgroup(const Comm &comm, const Group &group) {
  for (int rank = 0; rank < group.size(); ++rank)
    if (comm.group->rank_of(group.members()[rank]) == MPI_UNDEFINED)
      fail(MPI_ERR_GROUP, "rank %d of the group is not in the communicator", rank);
}

} // namespace weft
