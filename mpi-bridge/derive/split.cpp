#include "derive/split.h"

#include "comm/group_algebra.h"
#include "derive/gather.h"

#include <algorithm>

namespace weft {
namespace {

struct SplitChoice {
  Color color;
  std::int64_t key;
  Context proposal; // each part takes the least of its members'
};

// What the ranks with one color become.
struct SplitPart {
  Color color;
  Context context;
  GroupRef group;
  GroupRef remote_group;
};

// The parts that these ranks are in, by color.
std::vector<SplitPart> parts_of(const Comm &comm, std::span<const int> members,
                                std::span<const SplitChoice> local,
                                std::span<const SplitChoice> remote) {
  std::vector<SplitPart> parts;
  for (const int rank : members)
    if (local[rank].color != no_color)
      parts.push_back({local[rank].color, local[rank].proposal, nullptr, nullptr});
  std::ranges::sort(parts, {}, &SplitPart::color);
  parts.erase(std::ranges::unique(parts, {}, &SplitPart::color).begin(), parts.end());

  const auto divide = [&](const Group &whole, std::span<const SplitChoice> choices,
                          GroupRef SplitPart::*side) {
    std::vector<int> ranks;
    ranks.reserve(Group::largest_unshared);
    for (int rank = 0; rank < whole.size(); ++rank)
      if (std::ranges::binary_search(parts, choices[rank].color, {}, &SplitPart::color))
        ranks.push_back(rank);
    std::ranges::sort(ranks, {}, [&](int rank) {
      return std::tuple(choices[rank].color, choices[rank].key, rank);
    });
    auto next = ranks.begin();
    for (SplitPart &part : parts) {
      const auto first = next;
      for (; next != ranks.end() && choices[*next].color == part.color; ++next)
        part.context = std::min(part.context, choices[*next].proposal);
      part.*side = including(whole, {first, next});
    }
  };
  divide(*comm.group, local, &SplitPart::group);
  if (comm.is_inter())
    divide(*comm.remote_group, remote, &SplitPart::remote_group);
  return parts;
}

// One rank of each process works them out for the others.
std::shared_ptr<const std::vector<SplitPart>> find_parts(Comm &comm, const SplitChoice &mine) {
  using Parts = std::vector<SplitPart>;
  if (!comm.is_inter())
    return coll::gather_once(comm, mine, [&](const std::vector<SplitChoice> &all) {
      return parts_of(comm, comm.group->local_ranks(), all, {});
    });
  const Gathered choices(comm, mine);
  return std::static_pointer_cast<const Parts>(coll::share_from_leader(comm, [&] {
    return std::make_shared<Parts>(
        parts_of(comm, comm.group->local_ranks(), choices.local(), choices.remote()));
  }));
}

// Among so few ranks, each is quicker to work out its own part.
CommRef split_small(Comm &comm, const SplitChoice &mine) {
  std::array<SplitChoice, Group::largest_unshared> all;
  coll::allgather_bytes(comm, &mine, sizeof mine, all.data());
  if (mine.color == no_color)
    return nullptr;
  SplitPart part = std::move(parts_of(comm, {&comm.rank, 1}, all, {}).front());
  return child_of(comm, part.context, std::move(part.group));
}

} // namespace

CommRef split(Comm &comm, Color color, int key) {
  const SplitChoice mine{color, key, fresh_context_of_thread()};
  if (comm.size <= Group::largest_unshared && !comm.is_inter())
    return split_small(comm, mine);
  const auto parts = find_parts(comm, mine);
  if (color == no_color)
    return nullptr;
  const SplitPart &part = *std::ranges::lower_bound(*parts, color, {}, &SplitPart::color);
  if (comm.is_inter() && part.remote_group->size() == 0)
    return nullptr;
  return child_of(comm, part.context, with_own_count(part.group), part.remote_group);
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
  for (int rank = 0; &group != comm.group.get() && rank < group.size(); ++rank)
    if (comm.group->rank_of(group.members()[rank]) == MPI_UNDEFINED)
      fail(MPI_ERR_GROUP, "rank %d of the group is not in the communicator", rank);
}

} // namespace weft
