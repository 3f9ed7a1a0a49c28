// Lets the host's code run on the threads of ranks.
//
// Such a thread's control block belongs to the rank's C library, with its list of thread-local
// storage and its keys. The host's libraries are kept from using those.

#pragma once

#include "sharing/interface.h"

namespace weft::ranks {

// Adds the services for threads. False if the host's variables do not fit the window.
bool prepare_threads(Host &host);

// Before the rank starts.
void add_seat(Seat &seat);

} // namespace weft::ranks
