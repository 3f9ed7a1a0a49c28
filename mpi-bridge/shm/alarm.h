// How the progress thread of this process, or of a neighbour, is woken.
#pragma once

#include "base/process.h"

namespace weft::shm {

// The thread makes its rounds by the clock, so it needs no waking.
inline void wake_progress_thread(int /*process*/) {}
inline void wake_progress_thread() {}

inline bool node_is_whole_job() { return process.size == 1; }

} // namespace weft::shm
