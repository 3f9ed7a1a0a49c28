// A channel's connections: which one a packet takes, and how one comes about.
//
// A trunk joins two channels of the same number, and is always allowed. Any other connection counts
// against a budget in both processes. Without one, packets make a detour over the trunk, whose far
// end passes them to their rank. When a direct connection takes over, its packets wait until a
// fence has come back over the trunk, so that they overtake none of those.
#include "net/channel.h"

#include <bit>

namespace weft::net {
namespace {

// The remote channels whose detours a channel counts at one time.
constexpr std::size_t counted_remote_limit = 256;

std::uint64_t key_of(ChannelId remote) {
  return static_cast<std::uint64_t>(remote.process) << 32 |
         static_cast<std::uint32_t>(remote.channel);
}

} // namespace

Connection *Channel::find(ChannelId remote) {
  const auto found = connections_.find(key_of(remote));
  return found != connections_.end() ? &found->second : nullptr;
}

Connection &Channel::find_route(ChannelId remote) {
  Connection *route =
      remote.channel == index_ ? &trunk_to(remote.process) : direct_route_to(remote);
  if (route != nullptr) {
    recent_remote_ = remote;
    return *(recent_ = route);
  }
  Connection &trunk = trunk_to(remote.process);
  trunk.has_detours = true;
  return trunk;
}

// Null if this packet must take the trunk.
Connection *Channel::direct_route_to(ChannelId remote) {
  Connection *direct = find(remote);
  if (direct == nullptr) {
    // Only at powers of two, so that a remote channel that refuses is asked ever more rarely.
    const std::uint32_t packets = count_detour(remote);
    if (!std::has_single_bit(packets) || !owner_.budget().admit(packets))
      return nullptr;
    direct = &add_connection(remote);
    greet(*direct, Contact::Kind::Request, packets);
  }
  if (direct->is_route)
    return direct;
  if (const Connection *trunk = find({remote.process, index_});
      trunk != nullptr && trunk->has_detours) {
    if (direct->state != Connection::State::Open)
      return nullptr;
    direct->state = Connection::State::Fencing;
    const Note fence{Note::Kind::Fence, static_cast<std::uint32_t>(remote.channel), 0};
    send_service(trunk->remote, {{}, 0, PacketKind::Credit, 0, 0, 0},
                 std::as_bytes(std::span(&fence, 1)), {}, false);
  }
  direct->is_route = true;
  return direct;
}

// Counts fade as further remote channels come, so only those in steady use reach a high one.
std::uint32_t Channel::count_detour(ChannelId remote) {
  const std::uint32_t packets = ++detours_[key_of(remote)];
  if (detours_.size() > counted_remote_limit)
    while (detours_.size() > counted_remote_limit / 2)
      for (auto entry = detours_.begin(); entry != detours_.end();)
        entry = (entry->second /= 2) == 0 ? detours_.erase(entry) : std::next(entry);
  return packets;
}

void Channel::pass_fence(ChannelId remote) {
  Connection &direct = *find(remote);
  direct.state = Connection::State::Open;
  if (direct.backlog != nullptr)
    resume(direct);
}

Connection &Channel::trunk_to(int process) {
  Connection *trunk = find({process, index_});
  if (trunk == nullptr) {
    trunk = &add_connection({process, index_});
    greet(*trunk, Contact::Kind::Request);
  }
  return *trunk;
}

Connection &Channel::add_connection(ChannelId remote) {
  if (transport_ == nullptr)
    open_transport();
  Connection &connection = connections_[key_of(remote)];
  connection.remote = remote;
  connection.number = connections_made_++;
  credit_.welcome(connection.may_receive);
  connection.may_receive.announced = connection.may_receive.limit;
  return connection;
}

void Channel::greet(const Connection &connection, Contact::Kind kind, std::uint32_t packets) {
  const ChannelId remote = connection.remote;
  owner_.send_contact(
      remote.process,
      {kind, index_, remote.channel, packets, connection.number, connection.may_receive.announced},
      transport_->address());
}

// Every request is answered, also where two cross: this side's own may have been refused.
void Channel::take_contact(int process, const Contact &contact, ByteSpan address) {
  const ChannelId remote{process, contact.from_channel};
  Connection *connection = find(remote);
  if (contact.kind == Contact::Kind::Request) {
    if (connection == nullptr && remote.channel != index_ &&
        !owner_.budget().admit(contact.packets))
      return owner_.send_contact(process, {Contact::Kind::Refuse, index_, remote.channel, 0, 0, 0},
                                 {});
    if (connection == nullptr)
      connection = &add_connection(remote);
    greet(*connection, Contact::Kind::Accept);
  }
  if (connection->state != Connection::State::Contacting)
    return;
  if (contact.kind == Contact::Kind::Refuse)
    return reroute(*connection);
  connection->handle = transport_->connect(remote, address);
  connection->state = Connection::State::Open;
  connection->remote_number = contact.number;
  connection->may_send.limit = contact.credit_limit;
  detours_.erase(key_of(remote));
  // Setting a connection up may be work for the transport that no event announces.
  stop_watching_events();
  if (connection->early_frames != nullptr)
    take_early_frames(*connection);
  if (connection->backlog != nullptr)
    resume(*connection);
}

void Channel::reroute(Connection &refused) {
  const ChannelId remote = refused.remote;
  const auto backlog = std::move(refused.backlog);
  credit_.dismiss(refused.may_receive);
  owner_.budget().give_back();
  connections_.erase(key_of(remote));
  recent_ = nullptr;
  if (backlog == nullptr)
    return;
  --backlogs_;
  Connection &trunk = trunk_to(remote.process);
  trunk.has_detours = true;
  for (Deferred &deferred : *backlog)
    defer(trunk, deferred) = std::move(deferred);
  if (trunk.state == Connection::State::Open)
    resume(trunk);
}

} // namespace weft::net
