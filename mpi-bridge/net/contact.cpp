// A channel's connections: which one a packet takes, and how one comes about.
//
// A rail joins two channels of the same number, and is always allowed. Any other connection counts
// against a budget in both processes. Without one, packets make a detour over the rail, whose far
// end passes them to their rank. When a direct connection takes over, its packets wait until a
// fence has come back over the rail, so that they overtake none of those.
#include "net/channel.h"

#include <bit>

namespace weft::net {
namespace {

// The peers whose detours a channel counts at one time.
constexpr std::size_t counted_peer_limit = 256;

std::uint64_t key_of(Peer peer) {
  return static_cast<std::uint64_t>(peer.process) << 32 | static_cast<std::uint32_t>(peer.channel);
}

} // namespace

Connection *Channel::find(Peer peer) {
  const auto found = connections_.find(key_of(peer));
  return found != connections_.end() ? &found->second : nullptr;
}

Connection &Channel::find_route(Peer peer) {
  Connection *route = peer.channel == index_ ? &rail_to(peer.process) : direct_route_to(peer);
  if (route != nullptr) {
    recent_peer_ = peer;
    return *(recent_ = route);
  }
  Connection &rail = rail_to(peer.process);
  rail.has_detours = true;
  return rail;
}

// Null if this packet must take the rail.
Connection *Channel::direct_route_to(Peer peer) {
  Connection *direct = find(peer);
  if (direct == nullptr) {
    // Only at powers of two, so that a peer that refuses is asked ever more rarely.
    const std::uint32_t packets = count_detour(peer);
    if (!std::has_single_bit(packets) || !owner_.budget().admit(packets))
      return nullptr;
    direct = &add_connection(peer);
    greet(*direct, Contact::Kind::Request, packets);
  }
  if (direct->is_route)
    return direct;
  if (const Connection *rail = find({peer.process, index_}); rail != nullptr && rail->has_detours) {
    if (direct->state != Connection::State::Open)
      return nullptr;
    direct->state = Connection::State::Fencing;
    const Note fence{Note::Kind::Fence, static_cast<std::uint32_t>(peer.channel), 0};
    send_service(rail->peer, {{}, 0, PacketKind::Credit, 0, 0, 0},
                 std::as_bytes(std::span(&fence, 1)), {}, false);
  }
  direct->is_route = true;
  return direct;
}

// Counts fade as further peers come, so only those in steady use reach a high one.
std::uint32_t Channel::count_detour(Peer peer) {
  const std::uint32_t packets = ++detours_[key_of(peer)];
  if (detours_.size() > counted_peer_limit)
    while (detours_.size() > counted_peer_limit / 2)
      for (auto entry = detours_.begin(); entry != detours_.end();)
        entry = (entry->second /= 2) == 0 ? detours_.erase(entry) : std::next(entry);
  return packets;
}

void Channel::pass_fence(Peer peer) {
  Connection &direct = *find(peer);
  direct.state = Connection::State::Open;
  if (direct.backlog != nullptr)
    resume(direct);
}

Connection &Channel::rail_to(int process) {
  Connection *rail = find({process, index_});
  if (rail == nullptr) {
    rail = &add_connection({process, index_});
    greet(*rail, Contact::Kind::Request);
  }
  return *rail;
}

Connection &Channel::add_connection(Peer peer) {
  if (transport_ == nullptr)
    open_transport();
  Connection &connection = connections_[key_of(peer)];
  connection.peer = peer;
  connection.number = connections_made_++;
  credit_.welcome(connection.may_receive);
  connection.may_receive.announced = connection.may_receive.limit;
  return connection;
}

void Channel::greet(const Connection &connection, Contact::Kind kind, std::uint32_t packets) {
  const Peer peer = connection.peer;
  owner_.send_contact(
      peer.process,
      {kind, index_, peer.channel, packets, connection.number, connection.may_receive.announced},
      transport_->address());
}

// Every request is answered, also where two cross: this side's own may have been refused.
void Channel::take_contact(int process, const Contact &contact, ByteSpan address) {
  const Peer peer{process, contact.from_channel};
  Connection *connection = find(peer);
  if (contact.kind == Contact::Kind::Request) {
    if (connection == nullptr && peer.channel != index_ && !owner_.budget().admit(contact.packets))
      return owner_.send_contact(process, {Contact::Kind::Refuse, index_, peer.channel, 0, 0, 0},
                                 {});
    if (connection == nullptr)
      connection = &add_connection(peer);
    greet(*connection, Contact::Kind::Accept);
  }
  if (connection->state != Connection::State::Contacting)
    return;
  if (contact.kind == Contact::Kind::Refuse)
    return reroute(*connection);
  connection->handle = transport_->connect(peer, address);
  connection->state = Connection::State::Open;
  connection->number_at_peer = contact.number;
  connection->may_send.limit = contact.credit_limit;
  detours_.erase(key_of(peer));
  // Setting a connection up may be work for the transport that no event announces.
  stop_watching_events();
  if (connection->early_frames != nullptr)
    take_early_frames(*connection);
  if (connection->backlog != nullptr)
    resume(*connection);
}

void Channel::reroute(Connection &refused) {
  const Peer peer = refused.peer;
  const auto backlog = std::move(refused.backlog);
  credit_.dismiss(refused.may_receive);
  owner_.budget().give_back();
  connections_.erase(key_of(peer));
  recent_ = nullptr;
  if (backlog == nullptr)
    return;
  --backlogs_;
  Connection &rail = rail_to(peer.process);
  rail.has_detours = true;
  for (Deferred &deferred : *backlog)
    defer(rail, deferred) = std::move(deferred);
  if (rail.state == Connection::State::Open)
    resume(rail);
}

} // namespace weft::net
