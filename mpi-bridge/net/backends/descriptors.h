// The process's limit on open files, which a back end over TCP can reach.
#pragma once

namespace weft::net {

// The hard limit.
int descriptor_limit();

// UCX and libfabric keep the socket of a closed connection for the next one to that channel. So
// each connection that makes room for another may cost a descriptor for good.
bool has_descriptors_to_spare();

// Before opening a worker or a connection. Raises the soft limit if few descriptors are left, and
// ends the job with the cause if that does not help.
void make_room_for_descriptors();

} // namespace weft::net
