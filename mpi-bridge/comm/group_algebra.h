// Groups made from groups, and how they relate.
#pragma once

#include "comm/group.h"

namespace weft {

class Rank;

// The ranks are valid and distinct.
GroupRef including(const Group &group, std::span<const int> ranks);
GroupRef excluding(const Group &group, std::span<const int> ranks);

// Each keeps the order of `first`.
GroupRef union_of(const Group &first, const Group &second);
GroupRef intersection_of(const Group &first, const Group &second);
GroupRef difference_of(const Group &first, const Group &second);

// MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL.
int compare(const Group &first, const Group &second);

// The innermost rank that the calling thread acts as and that is a member, or null.
Rank *caller_in(const Group &group);

} // namespace weft
