// Connects the ranks' lenders to the wait loop, to regions and to the libomp fork.
#pragma once

#include "runtime/parent.h"

namespace weft {

// Once the fork's other hooks are installed. Does nothing unless a setting needs it.
void connect_lending();
// When MPI starts, after that.
void observe_waits_and_regions();

// Under WEFT_LEND, when the calling thread has entered a region with the clause as `member`.
void size_teams_for_lending(const Member &member);

// For the fork's other hooks.
void note_context_switch();

} // namespace weft
