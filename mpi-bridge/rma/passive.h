// Synchronisation in which the target takes no part. `unchecked` is MPI_MODE_NOCHECK.
#pragma once

#include "rma/window.h"

namespace weft::rma {

// Returns when the lock is held.
void lock(Window &window, const Target &target, bool exclusive, bool unchecked);
void unlock(Window &window, const Target &target);

// Locks the targets on the node. Those on other nodes get no message until they are used.
void lock_all(Window &window, bool unchecked);
// Before an operation in such an epoch on a target on another node.
void lock_on_first_use(Window &window, const Target &target);
void unlock_all(Window &window);

} // namespace weft::rma
