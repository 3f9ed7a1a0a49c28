// How a send or receive of the user's finds its endpoint; see flows.h. The caller holds no lock but
// that of the rank's main endpoint.
#pragma once

#include "p2p/messenger.h"
#include "p2p/send.h"

namespace weft {

// Over the network, only an open conversation may leave the main endpoint's channel.
void open_if_remote(Endpoint &from, const Route &route);

WEFT_INLINE Endpoint &endpoint_for_send(Messenger &rank, const Route &route) {
  Endpoint &own = rank.own_endpoint();
  if (own.channel.load(std::memory_order_relaxed) != nullptr &&
      (&own != &rank.main || settings.vci_policy == VciPolicy::RoundRobin)) [[unlikely]]
    open_if_remote(own, route);
  return own;
}

// Calls `send(route)` with the route that keeps the message in order. Under the endpoint's lock.
template <class Send> WEFT_INLINE void send_in_order(Endpoint &from, Route route, Send send) {
  if (from.messenger.has_flows.load(std::memory_order_relaxed))
    from.messenger.outgoing.number(route);
  try {
    send(std::as_const(route));
  } catch (...) {
    // The flow's later messages would wait for this number.
    if (route.is_numbered())
      cancel_send(from, route, nullptr);
    throw;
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
