// The designs of "Give MPI Threading a Fair Chance" that Weft keeps for comparison.
#pragma once

#include "p2p/endpoint.h"

namespace weft {

// WEFT_VCI_POLICY=round-robin: sends on the next channel whose lock is free.
void send_round_robin(Endpoint &from, const Route &route, net::ChannelId to,
                      net::Outgoing outgoing);

// WEFT_PROGRESS=serial: one thread at a time polls every channel.
bool poll_serially(Endpoint &endpoint);

} // namespace weft
