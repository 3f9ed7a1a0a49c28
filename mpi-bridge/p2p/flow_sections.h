// How a send or receive of the user's finds its endpoint; see flows.h. The caller holds no lock but
// that of the rank's main endpoint.
#pragma once

#include "p2p/messenger.h"
#include "p2p/send.h"

namespace weft {

// Calls `send(route)` under the endpoint's lock, with the route that keeps the message in order.
template <class Send> WEFT_INLINE void send_in_order(Endpoint &from, const Route &plain, Send send) {
  Messenger &rank = from.messenger;
  for (;; rank.outgoing.prepare(from, plain.unnumbered())) {
    const ObjectSection section(from.lock);
    if (!rank.has_flows.load(std::memory_order_relaxed) && !from.leaves_main_channel) [[likely]]
      return send(plain);
    Route route = plain.unnumbered();
    if (!rank.outgoing.try_number(from, route))
      continue;
    try {
      return send(std::as_const(route));
    } catch (...) {
      // The flow's later messages would wait for this number.
      if (route.is_numbered())
        cancel_send(from, Route(route), nullptr);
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
