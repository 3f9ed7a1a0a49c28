// Turns a call into the steps of a schedule.
#pragma once

#include "coll/state.h"

namespace weft::coll {

// For the kinds that only move data.
void plan_movement(Schedule &schedule, State &state, const Call &call);

// For reductions, and the barrier.
void plan_reduction(Schedule &schedule, State &state, const Call &call);

// A blocking MPI_Reduce of few bytes. It also answers the ranks that have many, and expect to
// share the work; see reduce_directly().
void plan_small_reduce(Schedule &schedule, State &state, const Call &call);

inline void plan(Schedule &schedule, State &state, const Call &call) {
  if (call.kind == Kind::Barrier || is_reduction(call.kind))
    plan_reduction(schedule, state, call);
  else
    plan_movement(schedule, state, call);
}

} // namespace weft::coll
