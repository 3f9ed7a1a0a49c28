// A channel's connections: which one a packet takes, and how one comes about.
//
// A rail joins two channels of the same number, and is always allowed. Any other connection counts
// against a budget in both processes. Without one, packets take the rail, whose far end passes them
// to their rank. The choice for a peer is final, so that packets keep their order.
#include "net/channel.h"

namespace weft::net {
namespace {

std::uint64_t key_of(Peer peer) {
  return static_cast<std::uint64_t>(peer.process) << 32 | static_cast<std::uint32_t>(peer.channel);
}

} // namespace

Connection *Channel::find(Peer peer) {
  const auto found = connections_.find(key_of(peer));
  return found != connections_.end() ? &found->second : nullptr;
}

Connection &Channel::find_route(Peer peer) {
  if (peer.channel == index_)
    return rail_to(peer.process);
  Connection *direct = find(peer);
  if (direct == nullptr && adds_routes_) {
    adds_routes_ = owner_.admit_direct_connection();
    if (adds_routes_)
      direct = &add_connection(peer, Contact::Kind::Request);
  }
  // After the first detour, there is no telling which peers have had one.
  if (direct != nullptr && adds_routes_)
    direct->is_route = true;
  return direct != nullptr && direct->is_route && direct->state != Connection::State::Refused
             ? *direct
             : rail_to(peer.process);
}

Connection &Channel::rail_to(int process) {
  Connection *rail = find({process, index_});
  return rail != nullptr ? *rail : add_connection({process, index_}, Contact::Kind::Request);
}

Connection &Channel::add_connection(Peer peer, Contact::Kind greeting) {
  if (transport_ == nullptr)
    open_transport();
  Connection &connection = connections_[key_of(peer)];
  connection.peer = peer;
  credit_.welcome(connection.may_receive);
  connection.may_receive.announced = connection.may_receive.limit;
  owner_.send_contact(peer.process, {greeting, index_, peer.channel, connection.may_receive.limit},
                      transport_->address());
  return connection;
}

// Where two requests cross, each serves as the answer to the other.
void Channel::take_contact(int process, const Contact &contact, ByteSpan address) {
  const Peer peer{process, contact.from_channel};
  Connection *connection = find(peer);
  if (contact.kind == Contact::Kind::Refuse)
    return reroute(*connection);
  if (connection == nullptr) {
    if (peer.channel != index_ && !owner_.admit_direct_connection())
      return owner_.send_contact(process, {Contact::Kind::Refuse, index_, peer.channel, 0}, {});
    connection = &add_connection(peer, Contact::Kind::Accept);
  }
  connection->handle = transport_->connect(peer, address);
  connection->state = Connection::State::Open;
  connection->may_send.limit = contact.credit_limit;
  // Setting a connection up may be work for the transport that no event announces.
  stop_watching_events();
  if (connection->early_frames != nullptr)
    take_early_frames(*connection);
  if (connection->backlog != nullptr)
    resume(*connection);
}

void Channel::reroute(Connection &refused) {
  refused.state = Connection::State::Refused;
  recent_ = nullptr;
  const auto backlog = std::move(refused.backlog);
  if (backlog == nullptr)
    return;
  --backlogs_;
  Connection &rail = rail_to(refused.peer.process);
  for (Deferred &deferred : *backlog)
    defer(rail, deferred) = std::move(deferred);
  if (rail.state == Connection::State::Open)
    resume(rail);
}

} // namespace weft::net
