// A receiver's copy straight from the buffer of a sender on its node. It invites the sender to
// share a long one. The functions are called under the lock of the endpoint that they work for.
#pragma once

#include "p2p/request.h"
#include "shm/protocols.h"

namespace weft {

// Whether try_copy_directly can be expected to succeed.
bool can_copy_directly(const Request &receive, const Rts &rts);

// Copies the receive's bytes from `offset` on. False if the kernel refuses.
bool try_copy_directly(Request &receive, const Rts &rts, std::size_t offset);

// For a packet of the kind CopyHelp.
void help_receiver(const Header &header, const std::byte *payload);

// For a Trial. A direct copy leaves half of the lines with the sender, and takes the others from
// it. The ranks pay for both afterwards, unless the message outgrows their caches.
double weight_of_direct_copy(std::size_t size);

// For a receive that has matched an RTS from its node.
const ProtocolRule &protocol_for(Occasion occasion, const Request &receive, const Rts &rts);

} // namespace weft
