// A channel's connections: which one a packet takes, how one comes about, and how it ends.
//
// A trunk joins two channels of the same number, is always allowed, and lasts. A direct connection
// counts against a budget in both processes. Without one, packets make a detour over the trunk,
// whose far end passes them to their rank. When a direct connection takes over, its packets wait
// until a fence has come back over the trunk, so that they overtake none of those.
//
// To close one, a side stops sending and asks in a last frame. The other side agrees only if all of
// its own frames had been read by then and nothing awaits an answer. So no packet is under way when
// the trunk takes over again.
#pragma once

#include "net/framer.h"

#include <unordered_map>

namespace weft::net {

class Router {
public:
  Router(ChannelOwner &owner, Framer &framer, CreditPool &credit)
      : owner_(owner), framer_(framer), credit_(credit) {}

  WEFT_INLINE Connection &route_to(ChannelId remote) {
    if (recent_ == nullptr || recent_->remote != remote) [[unlikely]]
      return find_route(remote);
    return *recent_;
  }
  Connection &trunk_to(int process);
  Connection *find(ChannelId remote);

  // Both return the connection whose backlog may now leave, or null.
  Connection *take_contact(int process, const Contact &contact, ByteSpan address);
  Connection *take_note(Connection &connection, const Note &note);

  // Asks to close the direct connections that have carried no frame since the last call.
  void close_idle();
  // After a poll, since a transport cannot close a connection while it delivers a frame of it.
  bool is_asked_to_close() const { return !asked_to_close_.empty(); }
  void answer_close_requests();

  auto &connections() { return connections_; }
  const auto &connections() const { return connections_; }
  void clear();

private:
  Connection &find_route(ChannelId remote);
  Connection *direct_route_to(ChannelId remote);
  std::uint32_t count_detour(ChannelId remote);
  Connection &add_connection(ChannelId remote);
  void tell(ChannelId remote, Contact::Kind kind);
  void greet(Connection &connection, Contact::Kind kind, std::uint32_t packets = 0);
  Connection *take_request(ChannelId remote, const Contact &contact);
  Connection *remove(Connection &direct);

  ChannelOwner &owner_;
  Framer &framer_;
  CreditPool &credit_;
  std::unordered_map<std::uint64_t, Connection> connections_;
  std::uint32_t connections_made_ = 0;
  Connection *recent_ = nullptr;
  std::unordered_map<std::uint64_t, std::uint32_t> detours_; // recent packets, by remote channel
  // Each with the number of frames that its remote channel had read.
  std::vector<std::pair<ChannelId, std::uint32_t>> asked_to_close_;
};

} // namespace weft::net
