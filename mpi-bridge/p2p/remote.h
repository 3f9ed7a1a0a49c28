// The protocols' steps that go through a channel, for peers on other nodes.
#pragma once

#include "net/channel.h"
#include "p2p/request.h"

namespace weft {

// As offer(). The request's `on_done` is called when the buffer may be reused.
void send_remote(Request &send, const Buffer &buffer, const Rts &rts, Protocol protocol,
                 bool may_gather);
void cancel_remote_send(Endpoint &from, const Route &route, const Rts &rts);
// Any other packet for a rank, in order with the endpoint's messages.
void send_remote_packet(Endpoint &from, const Address &to, const Header &header,
                        std::span<const std::byte> payload);

// The answers of p2p/rendezvous.h. A fetch may be done at once.
void fetch_remote(Request &receive, const Rts &rts);
void send_remote_fin(Endpoint &receiver, const Rts &rts, bool cancelled);
void discard_remote(Endpoint &receiver, const Rts &rts);

// As send_to_service.
void send_to_remote_service(Endpoint &from, const Address &service, const Envelope &envelope,
                            std::span<const std::byte> head, std::span<const std::byte> body);

// Polls the endpoint's channel, under the endpoint's lock. True if something happened.
bool poll_remote(Endpoint &endpoint);
bool poll_channel(Channel &channel, Endpoint &endpoint);

} // namespace weft
