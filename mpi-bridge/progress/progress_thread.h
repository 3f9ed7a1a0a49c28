// A background thread for what no rank attends to: channels whose threads compute or sleep, ranks
// that are blocked outside Weft or compute with work unfinished, backlogs, and one-sided targets.
//
// It sleeps until an event wakes it, and uses a timer only while a source has unfinished work that
// no event announces. It exists only in jobs that need it.
#pragma once

#include "base/compiler.h"

namespace weft {

inline WEFT_THREAD_LOCAL bool is_progress_thread = false;

// Any thread may call this, any number of times.
void start_progress_thread();
void stop_progress_thread();

// Gives the process's channels and backlogs one turn. Any thread may call it.
bool poll_transports();

} // namespace weft
