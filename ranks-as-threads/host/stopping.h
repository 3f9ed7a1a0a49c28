// A process takes its threads with it, and so does a rank.

#pragma once

#include "loader/interface.h"

namespace weft::ranks {

// Whether the caller is the only thread that the rank's C library has started.
bool is_last_thread(Program &program);

// Makes the other threads of the rank sleep for ever, and `with_workers` those of libomp that work
// for it. One that stays inside the host is left there, since it may hold the host's locks.
void stop_other_threads(Program &program, bool with_workers);

} // namespace weft::ranks
