// The designs of "Give MPI Threading a Fair Chance" that Weft keeps for comparison.
#pragma once

#include "p2p/endpoint.h"

namespace weft {

// WEFT_VCI_POLICY=round-robin: sends on the next channel whose lock is free. False for a message
// without a number that cannot leave eagerly, since its Cancel must not overtake it.
bool try_send_round_robin(const Endpoint &from, net::ChannelId to, const net::Outgoing &outgoing);

// WEFT_PROGRESS=serial: one thread at a time polls every channel.
bool poll_serially(Endpoint &endpoint);

} // namespace weft
