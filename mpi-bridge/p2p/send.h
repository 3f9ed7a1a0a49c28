// The sending side of the protocols.
//
// A message up to eager_limit is copied to its receiver at once. A longer or synchronous one, or
// any for a congested receiver, is offered: the receiver fetches it when a receive matches.
// Sending never waits for another rank, and needs no lock of the caller.
#pragma once

#include "p2p/request.h"

namespace weft {

// `may_gather` lets a burst of small messages for another process share a frame until the next
// progress; pass false if the caller will wait at once.
void start_send(Request &request, const Route &route, const Buffer &buffer,
                SendMode mode = SendMode::Standard, bool may_gather = false);

// Returns when the buffer may be reused.
void send(Endpoint &endpoint, const Route &route, const Buffer &buffer,
          SendMode mode = SendMode::Standard);

// The request completes either way; `cancelled` tells which.
void cancel_send(Request &request);

} // namespace weft
