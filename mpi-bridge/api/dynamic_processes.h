// Spawn, connect and accept.
#pragma once

#include "comm/comm.h"

namespace weft::api {

// From now on the library's messages move while the rank waits in Weft, also in a job of one.
void keep_library_moving();

// MPI_Intercomm_create through a communicator of the library's, such as one from a spawn.
// Collective over `local`. False if the call is another kind.
bool try_intercomm_to_other_job(Comm &local, int leader, MPI_Comm peer, int remote_leader, int tag,
                                MPI_Comm &result);

} // namespace weft::api
