#include "comm/group_algebra.h"

#include "comm/rank.h"

#include <algorithm>

namespace weft {
namespace {

bool contains(const Group &group, const Address &member) {
  return group.rank_of(member) != MPI_UNDEFINED;
}

// Adds the members of `from` that `other` has too, or those that it lacks.
GroupRef select(Group::Builder builder, const Group &from, const Group &other, bool shared) {
  for (const Address member : from.members())
    if (contains(other, member) == shared)
      builder.add(member);
  return builder.finish();
}

} // namespace

GroupRef including(const Group &group, std::span<const int> ranks) {
  Group::Builder builder;
  for (const int rank : ranks)
    builder.add(group.members()[rank]);
  return builder.finish();
}

GroupRef excluding(const Group &group, std::span<const int> ranks) {
  return difference_of(group, *including(group, ranks));
}

GroupRef union_of(const Group &first, const Group &second) {
  Group::Builder builder;
  for (const Address member : first.members())
    builder.add(member);
  return select(std::move(builder), second, first, false);
}

GroupRef intersection_of(const Group &first, const Group &second) {
  return select({}, first, second, true);
}

GroupRef difference_of(const Group &first, const Group &second) {
  return select({}, first, second, false);
}

int compare(const Group &first, const Group &second) {
  if (&first == &second || std::ranges::equal(first.members(), second.members()))
    return MPI_IDENT;
  const auto is_shared = [&](const Address &member) { return contains(second, member); };
  return first.size() == second.size() && std::ranges::all_of(first.members(), is_shared)
             ? MPI_SIMILAR
             : MPI_UNEQUAL;
}

Rank *caller_in(const Group &group) {
  Rank *rank = current_rank();
  while (rank != nullptr && group.rank_of(rank->address) == MPI_UNDEFINED)
    rank = rank->outer_rank();
  return rank;
}

} // namespace weft
