// How a send or receive of the user's finds its endpoint; see flows.h. The caller holds no lock but
// that of the rank's main endpoint.
#pragma once

#include "p2p/messenger.h"
#include "p2p/rendezvous.h"
#include "p2p/send.h"

namespace weft {

// The short way for a standard send that fits into a slot of a ring, unless its flow must be looked
// up. Under the endpoint's lock. If false, nothing was sent.
WEFT_INLINE bool try_send_short(Endpoint &from, const Route &route, const Buffer &buffer) {
  if (!from.messenger.has_flows.load(std::memory_order_relaxed)) [[likely]]
    return try_send_in_slot(route, buffer);
  const auto &flow = from.recent.outgoing;
  if (flow.envelope != route.envelope || flow.receiver != route.to.identity() ||
      buffer.bytes() > inline_limit - sizeof(Serial) || !buffer.type->dense)
    return false;
  Route numbered{.to = {}, .envelope = route.envelope, .rank = route.rank};
  numbered.serial = {0, flow.generation, flow.sent->load(std::memory_order_relaxed)};
  if (!numbered.is_numbered())
    __builtin_unreachable();
  // The clock's fence costs least right behind the claim of the slot.
  const auto write_prefix = [&](std::byte *to) WEFT_INLINE_LAMBDA {
    numbered.serial.time = flow.clock != nullptr ? flow.clock->read() : 0;
    return write_serial(to, numbered);
  };
  if (!try_push_in_slot(*flow.mailbox, numbered, buffer, write_prefix))
    return false;
  flow.sent->store(numbered.serial.number + 1, std::memory_order_relaxed);
  return true;
}

// Calls `send(route)` under the endpoint's lock, with the route that keeps the message in order.
template <class Send> WEFT_INLINE void send_in_order(Endpoint &from, Route route, Send send) {
  Messenger &rank = from.messenger;
  for (;; rank.outgoing.prepare(from, route)) {
    const ObjectSection section(from.lock);
    if ((rank.has_flows.load(std::memory_order_relaxed) || from.leaves_main_channel) &&
        !rank.outgoing.try_number(from, route))
      continue;
    try {
      return send(std::as_const(route));
    } catch (...) {
      // The flow's later messages would wait for this number.
      if (route.is_numbered())
        cancel_send(from, route, nullptr);
      throw;
    }
  }
}

// Returns `use(endpoint)`, called under the lock of the endpoint that matches the pattern.
// `senders()` makes the communicator's AddressBook.
template <class Senders, class Use>
WEFT_INLINE auto at_matcher(Messenger &rank, const Envelope &pattern, Senders senders, Use use) {
  Endpoint &own = rank.own_endpoint();
  for (Endpoint *at = &own;; at = &rank.incoming.find_owner(own, Envelope(pattern), senders())) {
    const ObjectSection section(at->lock);
    if (rank.has_flows.load(std::memory_order_relaxed) ? rank.incoming.is_matched_at(*at, pattern)
                                                       : at == &rank.main) [[likely]]
      return use(*at);
  }
}

} // namespace weft
