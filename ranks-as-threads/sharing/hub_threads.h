// Lets the hub's code run on the threads of ranks.
//
// Such a thread's control block belongs to the rank's C library, with its list of thread-local
// storage and its keys. The hub's libraries are kept from using those.

#pragma once

#include "sharing/interface.h"

namespace weft::ranks {

// Adds the services for threads. False if the hub's variables do not fit the TLS room.
bool prepare_threads(Hub &hub);

// Before the rank starts.
void add_rank_link(RankLink &rank_link);

} // namespace weft::ranks
