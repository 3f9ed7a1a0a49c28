// The process's own sessions.
#pragma once

namespace weft::host {

bool has_open_session();
// The number of processes in mpi://WORLD, once a session has been opened.
int session_world_size();

} // namespace weft::host
