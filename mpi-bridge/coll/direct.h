// Blocking collectives on an intracommunicator, in which the ranks of a process meet on their board
// and use each other's buffers. Between processes they run the usual patterns, in state.schedule.
#pragma once

#include "coll/state.h"

namespace weft::coll {

void barrier_directly(State &state);

// The operator commutes, or the ranks of each process are consecutive.
void allreduce_directly(State &state, const Call &call);
void reduce_directly(State &state, const Call &call);

// These two need all ranks in one process. In the first, which serves the allgathers and
// all-to-alls, each rank fetches its blocks.
void fetch_directly(State &state, const Call &call);
void reduce_scatter_directly(State &state, const Call &call);

} // namespace weft::coll
