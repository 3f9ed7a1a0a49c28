// The handshake of a message that waits for its receive, at any distance.
//
// The sender offers the message in an RTS, which is matched like any message. A short synchronous
// one brings its bytes along if the receiver has room. Otherwise they move after the match, which
// is the one step that depends on the distance: see p2p/node_transfers.h and
// net/channel_transfers.h. A FIN frees the sender, also if it has cancelled in time.
#pragma once

#include "p2p/request.h"

namespace weft {

// For a send that has its `route`, `size` and `on_done`, and could not leave at once. Between
// nodes, the channel sends it eagerly after all if the table says so and it gets the credit.
void offer(Request &send, const Buffer &buffer, SendMode mode, bool may_gather);
// The request, unless it is null, completes either way; `cancelled` tells which.
void cancel_send(Endpoint &from, const Route &route, Request *request);

// One of these answers each RTS, under the receiving endpoint's lock.
//
// The receive has matched, and its `size` is what fits. `carried` is null unless the bytes came
// with the RTS. Without `is_polling`, the caller may not come back soon.
void fetch(Request &receive, const Rts &rts, const std::byte *carried, bool is_polling);
// Tells the sender that its message has been received, or never will be.
void send_fin(Endpoint &receiver, const Rts &rts, bool cancelled);
// For a message that nobody will receive. Its sender is not told.
void discard(Endpoint &receiver, const Rts &rts);

// The payload of a FIN in a ring.
struct Fin {
  Request *send;
  bool cancelled;
};

} // namespace weft
