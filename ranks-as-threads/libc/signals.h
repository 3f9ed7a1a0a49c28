// A rank's signal handlers and its alarm. The kernel has one of each for the process, so the host
// keeps the real handlers and passes signals on.

#pragma once

namespace weft::ranks {

// Around the host's start, for the handlers that the first rank already has.
void remember_signal_actions();
void restore_signal_actions();

// In a forked child.
void leave_signals();

void cancel_timer();

} // namespace weft::ranks
