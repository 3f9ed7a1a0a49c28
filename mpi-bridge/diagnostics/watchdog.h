// Takes notes of long waits, and reports them when WEFT_TIMEOUT has passed.
#pragma once

#include "p2p/wait.h"
#include "runtime/parent.h"

#include <kmp_hooks.h>

namespace weft {

WEFT_INLINE bool is_watchdog_on() { return settings.check || settings.timeout != 0; }

// For WaitObserver::still_waiting.
void watch_mpi_wait(Endpoint &endpoint, const char *call, const Awaited &awaited,
                    Nanoseconds waited);

// At the beginning of a wait inside libomp, and now and then during it.
void watch_openmp_wait(Member &member, kmp_hooks_wait_t construct, bool begins);

} // namespace weft
