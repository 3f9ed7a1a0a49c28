// The sending side of the protocols.
//
// A message up to eager_limit is copied to its receiver at once, and so is a somewhat longer one if
// the receiver's ring has room. Any other, a synchronous one, or one for a congested receiver, is
// offered in an RTS and moves when a receive matches or FlowControl takes it in. Sending never
// waits for another rank, and needs no lock of the caller.
#pragma once

#include "p2p/message_trace.h"
#include "p2p/request.h"
#include "shm/mailbox.h"

namespace weft {

WEFT_INLINE const ProtocolRule &rule_for(Occasion occasion, Distance distance,
                                         const Buffer &buffer) {
  const Packing packing = buffer.is_contiguous() ? Packing::Contiguous : Packing::Gaps;
  return protocol_for(occasion, distance, packing, buffer.bytes());
}

WEFT_INLINE std::size_t serial_size(const Route &route) {
  return route.is_numbered() ? sizeof(Serial) : 0;
}

// For `size` bytes behind the route's Serial, if it has one.
WEFT_INLINE Header header_for(const Route &route, PacketKind kind, std::size_t size,
                              std::uint8_t element) {
  return {route.envelope,
          static_cast<std::uint16_t>(serial_size(route) + size),
          kind,
          element,
          route.is_numbered(),
          0};
}

// Returns where those bytes go.
WEFT_INLINE std::byte *write_serial(std::byte *payload, const Route &route) {
  if (route.is_numbered())
    // Field by field, so that it can come from registers.
    new (payload) Serial{route.serial.time, route.serial.generation, route.serial.number};
  return payload + serial_size(route);
}

WEFT_INLINE void count_eager_message(const Route &route, std::size_t size) {
  if (current_counters != nullptr) [[unlikely]] {
    record_message(EventKind::Send, route.envelope, route.rank, size);
    count_message(size <= inline_limit ? Counter::inline_messages : Counter::eager_messages, size);
  }
}

// `write_prefix(payload)` returns where the message goes.
template <class Prefix>
WEFT_INLINE bool try_push_in_slot(Mailbox &mailbox, const Route &route, const Buffer &buffer,
                                  Prefix write_prefix) {
  const std::size_t size = buffer.bytes();
  if (mailbox.is_congested() ||
      !mailbox.try_push_with(header_for(route, PacketKind::Eager, size, buffer.type->element),
                             [&](std::byte *to) WEFT_INLINE_LAMBDA {
                               copy_bytes(write_prefix(to), buffer.data(), size);
                             }))
    return false;
  count_eager_message(route, size);
  return true;
}

// The short way for a standard send without a number that fits into a slot of a ring. If false,
// nothing was sent.
WEFT_INLINE bool try_send_in_slot(const Route &route, const Buffer &buffer) {
  if (buffer.bytes() > inline_limit || !buffer.type->dense)
    return false;
  Mailbox *const mailbox = shm::mailbox_at(route.to);
  return mailbox != nullptr && try_push_in_slot(*mailbox, route, buffer, std::identity());
}

// For any send that can be done with at once. If false, nothing was sent.
bool try_send_eagerly(const Route &route, const Buffer &buffer, SendMode mode);

// `may_gather` lets a burst of small messages for another node share a frame until the next
// progress; pass false if the caller will wait at once.
void start_pending_send(Request &request, const Route &route, const Buffer &buffer, SendMode mode,
                        bool may_gather);
// Does the first of these two if it can, and else the second.
void start_send(Request &request, const Route &route, const Buffer &buffer,
                SendMode mode = SendMode::Standard, bool may_gather = false);

// Returns when the buffer may be reused.
void send(Endpoint &endpoint, const Route &route, const Buffer &buffer,
          SendMode mode = SendMode::Standard);

// A send that nobody waits for, and that costs no progress until it ends. It is then destroyed, on
// any thread and under any lock.
struct DetachedSend : Request {
  using Request::Request;
  virtual ~DetachedSend() = default;
};
void send_detached(std::unique_ptr<DetachedSend> send, const Route &route, const Buffer &buffer);

// For a rank that frees its sends instead of waiting, once more than its `abandoned_limit` are
// unfinished. Waits while they finish. If none does for a second, the receiver may be waiting for
// this rank, so the limit doubles instead. Not under a lock.
void hold_back_sender(Endpoint &endpoint);

// Comes before a packet to a rank of this node that must be taken even if that rank has left its
// region, when only a progress thread looks at its ring.
void announce_urgent_packet(const Address &to);

} // namespace weft
