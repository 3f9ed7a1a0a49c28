// Synchronisation in which the target takes no part. `unchecked` is MPI_MODE_NOCHECK.
#pragma once

#include "rma/window.h"

namespace weft::rma {

// Returns when the lock is held.
void lock(Window &window, const Target &target, bool exclusive, bool unchecked);
void unlock(Window &window, const Target &target);

// Returns when no exclusive lock is held on any target, and none can be until unlock_all().
void lock_all(Window &window, bool unchecked);
void unlock_all(Window &window);

} // namespace weft::rma
