#include "net/router.h"

#include <bit>

namespace weft::net {
namespace {

using State = Connection::State;

// The remote channels whose detours a channel counts at one time.
constexpr std::size_t counted_remote_limit = 256;

// A process that refuses is asked ever more rarely, but never so rarely that room stays unused.
bool is_time_to_ask(std::uint32_t packets) {
  return std::has_single_bit(packets) || packets % 1024 == 0;
}

bool is_at_rest(const Connection &connection) {
  return connection.is_clear() && connection.open_answers == 0 && !connection.is_gathering;
}

} // namespace

Connection *Router::find(ChannelId remote) {
  const auto found = connections_.find(remote.key());
  return found != connections_.end() ? &found->second : nullptr;
}

Connection &Router::find_route(ChannelId remote) {
  Connection *route =
      remote.channel == framer_.self.channel ? &trunk_to(remote.process) : direct_route_to(remote);
  if (route != nullptr)
    return *(recent_ = route);
  Connection &trunk = trunk_to(remote.process);
  trunk.has_detours = true;
  return trunk;
}

// Null if this packet must take the trunk.
Connection *Router::direct_route_to(ChannelId remote) {
  Connection *direct = find(remote);
  if (direct == nullptr) {
    const std::uint32_t packets = count_detour(remote);
    if (!is_time_to_ask(packets) || !owner_.budget().admit(packets))
      return nullptr;
    direct = &add_connection(remote);
    greet(*direct, Contact::Kind::Request, packets);
  }
  if (direct->is_route)
    return direct;
  if (Connection *trunk = find({remote.process, framer_.self.channel});
      trunk != nullptr && trunk->has_detours) {
    if (direct->state != State::Open)
      return nullptr;
    direct->state = State::Fencing;
    const Note fence{Note::Kind::Fence, static_cast<std::uint32_t>(remote.channel), 0};
    framer_.send_in_order(*trunk, {{}, 0, PacketKind::Credit, 0, 0, 0},
                          std::as_bytes(std::span(&fence, 1)), {}, false);
  }
  direct->is_route = true;
  return direct;
}

// Counts fade as further remote channels come, so only those in steady use reach a high one.
std::uint32_t Router::count_detour(ChannelId remote) {
  const std::uint32_t packets = ++detours_[remote.key()];
  if (detours_.size() > counted_remote_limit)
    while (detours_.size() > counted_remote_limit / 2)
      for (auto entry = detours_.begin(); entry != detours_.end();)
        entry = (entry->second /= 2) == 0 ? detours_.erase(entry) : std::next(entry);
  return packets;
}

Connection &Router::trunk_to(int process) {
  const ChannelId remote{process, framer_.self.channel};
  Connection *trunk = find(remote);
  if (trunk == nullptr) {
    trunk = &add_connection(remote);
    greet(*trunk, Contact::Kind::Request);
  }
  return *trunk;
}

Connection &Router::add_connection(ChannelId remote) {
  if (!framer_.is_open())
    framer_.open();
  Connection &connection = connections_[remote.key()];
  connection.remote = remote;
  connection.number = connections_made_++;
  credit_.welcome(connection.may_receive);
  connection.may_receive.announced = connection.may_receive.limit;
  return connection;
}

void Router::tell(ChannelId remote, Contact::Kind kind) {
  owner_.send_contact(remote.process, {kind, framer_.self.channel, remote.channel, 0, 0, 0}, {});
}

void Router::greet(Connection &connection, Contact::Kind kind, std::uint32_t packets) {
  connection.open_answers += kind == Contact::Kind::Request ? 1 : 0;
  owner_.send_contact(connection.remote.process,
                      {kind, framer_.self.channel, connection.remote.channel, packets,
                       connection.number, connection.may_receive.announced},
                      framer_.transport().address());
}

// Every request is answered, also where two cross: this side's own may have been refused. One for
// a connection that is closing has overtaken the news that it is closed.
Connection *Router::take_request(ChannelId remote, const Contact &contact) {
  Connection *connection = find(remote);
  if (connection == nullptr &&
      (remote.channel == framer_.self.channel || owner_.budget().admit(contact.packets)))
    connection = &add_connection(remote);
  if (connection == nullptr || connection->state == State::Closing) {
    tell(remote, Contact::Kind::Refuse);
    return nullptr;
  }
  greet(*connection, Contact::Kind::Accept);
  return connection;
}

Connection *Router::take_contact(int process, const Contact &contact, ByteSpan address) {
  const ChannelId remote{process, contact.from_channel};
  Connection *const connection =
      contact.kind == Contact::Kind::Request ? take_request(remote, contact) : find(remote);
  if (connection == nullptr)
    return nullptr;
  // Opening or closing a connection may be work for the transport that no event announces.
  framer_.watch.use_clock();
  if (contact.kind == Contact::Kind::Closed)
    return remove(*connection);
  if (contact.kind == Contact::Kind::KeptOpen) {
    connection->state = State::Open;
    return connection;
  }
  connection->open_answers -= contact.kind != Contact::Kind::Request ? 1 : 0;
  if (connection->state != State::Contacting)
    return nullptr;
  if (contact.kind == Contact::Kind::Refuse)
    return remove(*connection);
  connection->handle = framer_.transport().connect(remote, address);
  connection->state = State::Open;
  connection->remote_number = contact.number;
  connection->may_send.limit = contact.credit_limit;
  detours_.erase(remote.key());
  return connection;
}

Connection *Router::take_note(Connection &connection, const Note &note) {
  if (note.kind == Note::Kind::Fence) {
    framer_.send_note(connection, {Note::Kind::FencePassed, note.subject, 0});
  } else if (note.kind == Note::Kind::Close) {
    asked_to_close_.emplace_back(connection.remote, note.subject);
  } else {
    Connection *const direct = find({connection.remote.process, static_cast<int>(note.subject)});
    direct->state = State::Open;
    return direct;
  }
  return nullptr;
}

void Router::close_idle() {
  for (auto &[key, connection] : connections_) {
    const std::uint32_t frames = connection.frames_sent + connection.frames_taken;
    if (std::exchange(connection.frames_at_last_search, frames) != frames ||
        connection.remote.channel == framer_.self.channel || !is_at_rest(connection))
      continue;
    framer_.send_note(connection, {Note::Kind::Close, connection.frames_taken, 0});
    connection.state = State::Closing;
  }
}

void Router::answer_close_requests() {
  for (const auto &[remote, frames_read] : std::exchange(asked_to_close_, {})) {
    Connection &connection = *find(remote);
    const bool agrees = is_at_rest(connection) && connection.frames_sent == frames_read &&
                        owner_.budget().may_close();
    if (agrees)
      remove(connection);
    tell(remote, agrees ? Contact::Kind::Closed : Contact::Kind::KeptOpen);
  }
}

// Returns the trunk if that has taken a backlog over.
Connection *Router::remove(Connection &direct) {
  const ChannelId remote = direct.remote;
  const auto backlog = std::move(direct.backlog);
  if (direct.state != State::Contacting)
    framer_.transport().disconnect(direct.handle);
  credit_.dismiss(direct.may_receive);
  owner_.budget().give_back();
  connections_.erase(remote.key());
  recent_ = nullptr;
  if (backlog == nullptr)
    return nullptr;
  Connection &trunk = trunk_to(remote.process);
  trunk.has_detours = true;
  for (Deferred &deferred : *backlog)
    trunk.defer(deferred) = std::move(deferred);
  return &trunk;
}

void Router::clear() {
  recent_ = nullptr;
  connections_.clear();
}

} // namespace weft::net
