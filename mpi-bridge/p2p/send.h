// The sending side of the protocols.
//
// A message up to eager_limit is copied to its receiver at once. A longer or synchronous one, or
// any for a congested receiver, is offered: the receiver fetches it when a receive matches.
// Sending never waits for another rank, and needs no lock of the caller.
#pragma once

#include "base/process.h"
#include "p2p/request.h"
#include "shm/mailboxes.h"

namespace weft {

WEFT_INLINE Header header_for(const Route &route, PacketKind kind, std::size_t size,
                              std::uint8_t element) {
  return {route.envelope, static_cast<std::uint16_t>(size), kind, element, 0, 0};
}

// The short way for a standard send that fits into a slot of a ring. If false, nothing was sent.
WEFT_INLINE bool try_send_in_slot(const Route &route, const Buffer &buffer) {
  const std::size_t size = buffer.bytes();
  if (size > inline_limit || !buffer.type->dense || route.to.process != process.rank ||
      !inbox_of(route.to.mailbox)
           .try_push(header_for(route, PacketKind::Eager, size, buffer.type->element),
                     buffer.data()))
    return false;
  count_message(Counter::inline_messages, size);
  return true;
}

// `may_gather` lets a burst of small messages for another process share a frame until the next
// progress; pass false if the caller will wait at once.
void start_send(Request &request, const Route &route, const Buffer &buffer,
                SendMode mode = SendMode::Standard, bool may_gather = false);

// Returns when the buffer may be reused.
void send(Endpoint &endpoint, const Route &route, const Buffer &buffer,
          SendMode mode = SendMode::Standard);

// For a rank that frees its sends instead of waiting, once more than its `abandoned_limit` are
// unfinished. Waits while they finish. If none does for a second, the receiver may be waiting for
// this rank, so the limit doubles instead. Not under a lock.
void hold_back_sender(Endpoint &endpoint);

// The request completes either way; `cancelled` tells which.
void cancel_send(Request &request);

} // namespace weft
