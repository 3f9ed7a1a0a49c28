// Connects the ranks' lenders to the wait loop, to regions and to the libomp fork.
#pragma once

#include "runtime/parent.h"

namespace weft {

// Once the fork's other hooks are installed. Does nothing unless a setting needs it.
void connect_lending();

// Under WEFT_LEND, lets the teams that the calling rank's thread opens borrow cores.
void admit_guests();

// For the fork's other hooks.
void note_context_switch();
void note_sleep_in_openmp(void *sleeper);

} // namespace weft
