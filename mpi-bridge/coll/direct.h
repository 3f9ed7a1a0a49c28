// Blocking collectives on an intracommunicator, in which the ranks of a process meet on their board
// and use each other's buffers. Between processes they run the usual patterns, in state.schedule.
#pragma once

#include "coll/state.h"

namespace weft::coll {

// `small_size` is that of a value which travels with the note.
constexpr std::uint32_t label_of(Kind kind, std::size_t small_size = Note::capacity + 1) {
  return static_cast<std::uint32_t>(kind) << 16 | static_cast<std::uint32_t>(small_size);
}

// What ranks that met with different labels report.
WEFT_COLD Error disagreement();

void barrier_directly(State &state);

// The operator commutes, or the ranks of each process are consecutive.
void allreduce_directly(State &state, const Call &call);
void reduce_directly(State &state, const Call &call);

// These two need all ranks in one process. In the first, which serves the allgathers and
// all-to-alls, each rank fetches its blocks.
void fetch_directly(State &state, const Call &call);
void reduce_scatter_directly(State &state, const Call &call);

} // namespace weft::coll
