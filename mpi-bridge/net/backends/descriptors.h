// The process's limit on open files, which a back end over TCP can reach.
#pragma once

namespace weft::net {

// The hard limit.
int descriptor_limit();

// Before opening a worker or a connection. Raises the soft limit if few descriptors are left, and
// ends the job with the cause if that does not help.
void make_room_for_descriptors();

} // namespace weft::net
