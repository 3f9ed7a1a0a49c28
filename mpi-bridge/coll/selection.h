// Chooses the algorithm for a call.
#pragma once

#include "coll/plan.h"

namespace weft::coll {

// What the choice depends on, besides the kind of call and its size. All ranks find the same.
using Traits = std::uint8_t;
// Of a call, and never among those of a hierarchy.
inline constexpr Traits with_board = 128;

Traits traits_of(const Hierarchy &by_locality);

// Names the steps of the call.
void select_and_plan(Schedule &schedule, const Position &at, Traits traits, const Call &call);

} // namespace weft::coll
