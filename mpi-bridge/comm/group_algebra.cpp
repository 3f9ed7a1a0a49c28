#include "comm/group_algebra.h"

#include "comm/rank.h"

#include <algorithm>
#include <iterator>

namespace weft {
namespace {

std::vector<Address> select(const Group &from, const Group &other, bool shared) {
  std::vector<Address> members;
  std::ranges::copy_if(from.members(), std::back_inserter(members), [&](const Address &member) {
    return (other.rank_of(member) != MPI_UNDEFINED) == shared;
  });
  return members;
}

} // namespace

GroupRef including(const Group &group, std::span<const int> ranks) {
  std::vector<Address> members(ranks.size());
  std::ranges::transform(ranks, members.begin(), [&](int rank) { return group.members()[rank]; });
  return Group::of(std::move(members));
}

GroupRef excluding(const Group &group, std::span<const int> ranks) {
  return difference_of(group, *including(group, ranks));
}

GroupRef union_of(const Group &first, const Group &second) {
  std::vector<Address> members = select(second, first, false);
  members.insert(members.begin(), first.members().begin(), first.members().end());
  return Group::of(std::move(members));
}

GroupRef intersection_of(const Group &first, const Group &second) {
  return Group::of(select(first, second, true));
}

GroupRef difference_of(const Group &first, const Group &second) {
  return Group::of(select(first, second, false));
}

int compare(const Group &first, const Group &second) {
  if (&first == &second || std::ranges::equal(first.members(), second.members()))
    return MPI_IDENT;
  const bool same_members = first.size() == second.size() && select(first, second, false).empty();
  return same_members ? MPI_SIMILAR : MPI_UNEQUAL;
}

Rank *caller_in(const Group &group) {
  Rank *rank = current_rank();
  while (rank != nullptr && group.rank_of(rank->address) == MPI_UNDEFINED)
    rank = rank->outer_rank();
  return rank;
}

} // namespace weft
