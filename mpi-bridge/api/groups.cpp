// Groups of thread ranks.

#include "api/comm_arguments.h"
#include "comm/group_algebra.h"
#include "comm/group_handle.h"

namespace weft::api {
namespace {

// Collects the ranks that a call names, each at most once.
class Selection {
public:
  explicit Selection(const Group &group) : group_(group), taken_(group.size()) {}

  void add(int rank, int error_class) {
    check_rank_in(group_, rank, "rank");
    if (taken_[rank])
      fail(error_class, "rank %d is named twice", rank);
    taken_[rank] = true;
    ranks.push_back(rank);
  }

  std::vector<int> ranks;

private:
  const Group &group_;
  std::vector<bool> taken_;
};

std::vector<int> listed_ranks(const Group &group, int count, const int *ranks) {
  if (count > group.size())
    fail(MPI_ERR_ARG, "%d ranks are named, but the group has only %d", count, group.size());
  Selection selection(group);
  for (const int rank : array_of(ranks, count, "ranks"))
    selection.add(rank, MPI_ERR_RANK);
  return selection.ranks;
}

// NOLINTBEGIN(modernize-avoid-c-arrays): the standard's type
std::vector<int> ranks_in_ranges(const Group &group, int count, int (*ranges)[3]) {
  Selection selection(group);
  for (const auto &[first, last, stride] : array_of(ranges, count, "ranges")) {
    const long long span = static_cast<long long>(last) - first;
    if (stride == 0 || span * stride < 0)
      fail(MPI_ERR_ARG, "a stride of %d does not lead from %d to %d", stride, first, last);
    const long long steps = span / stride;
    for (const long long end : {static_cast<long long>(first), first + steps * stride})
      if (end < 0 || end >= group.size())
        fail(MPI_ERR_ARG, "the range (%d, %d, %d) reaches rank %lld, which is outside 0..%d", first,
             last, stride, end, group.size() - 1);
    for (int step = 0; step <= steps; ++step)
      selection.add(first + step * stride, MPI_ERR_ARG);
  }
  return selection.ranks;
}
// NOLINTEND(modernize-avoid-c-arrays)

// The new group belongs to the session of `source`.
void give(GroupRef group, MPI_Group source, MPI_Group *newgroup) {
  MPI_Group &result = required(newgroup, "newgroup");
  result = publish_group(std::move(group), session_of(source));
}

} // namespace

void Group_size(MPI_Group group, int *size) { required(size, "size") = group_of(group)->size(); }

void Group_rank(MPI_Group group, int *rank) {
  const GroupRef members = group_of(group);
  const Rank *caller = caller_in(*members);
  required(rank, "rank") = caller != nullptr ? members->rank_of(caller->address) : MPI_UNDEFINED;
}

void Group_translate_ranks(MPI_Group group1, int n, const int *ranks1, MPI_Group group2,
                           int *ranks2) {
  const GroupRef from = group_of(group1);
  const GroupRef to = group_of(group2);
  auto result = array_of(ranks2, n, "ranks2").begin();
  for (const int rank : array_of(ranks1, n, "ranks1")) {
    if (rank != MPI_PROC_NULL)
      check_rank_in(*from, rank, "rank");
    *result++ = rank == MPI_PROC_NULL ? MPI_PROC_NULL : to->rank_of(from->members()[rank]);
  }
}

void Group_compare(MPI_Group group1, MPI_Group group2, int *result) {
  required(result, "result") = compare(*group_of(group1), *group_of(group2));
}

void Group_union(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup) {
  give(union_of(*group_of(group1), *group_of(group2)), group1 != MPI_GROUP_EMPTY ? group1 : group2,
       newgroup);
}

void Group_intersection(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup) {
  give(intersection_of(*group_of(group1), *group_of(group2)), group1, newgroup);
}

void Group_difference(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup) {
  give(difference_of(*group_of(group1), *group_of(group2)), group1, newgroup);
}

void Group_incl(MPI_Group group, int n, const int *ranks, MPI_Group *newgroup) {
  const GroupRef whole = group_of(group);
  give(including(*whole, listed_ranks(*whole, n, ranks)), group, newgroup);
}

void Group_excl(MPI_Group group, int n, const int *ranks, MPI_Group *newgroup) {
  const GroupRef whole = group_of(group);
  give(excluding(*whole, listed_ranks(*whole, n, ranks)), group, newgroup);
}

// NOLINTBEGIN(modernize-avoid-c-arrays)
void Group_range_incl(MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup) {
  const GroupRef whole = group_of(group);
  give(including(*whole, ranks_in_ranges(*whole, n, ranges)), group, newgroup);
}

void Group_range_excl(MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup) {
  const GroupRef whole = group_of(group);
  give(excluding(*whole, ranks_in_ranges(*whole, n, ranges)), group, newgroup);
}
// NOLINTEND(modernize-avoid-c-arrays)

void Group_free(MPI_Group *group) {
  retire_group(*group);
  *group = MPI_GROUP_NULL;
}

} // namespace weft::api
