// A channel's sending side: the choice of protocol, credit, and the backlog of what must wait.
#include "net/channel.h"

#include "base/copy.h"

namespace weft::net {
namespace {

// While the payloads of unmatched RTSs hold more, the channel gives credit only for eager messages.
constexpr std::size_t rts_payload_limit = std::size_t{8} << 20;

bool is_eager(const Outgoing &outgoing) {
  return outgoing.header.kind == PacketKind::Eager && outgoing.rts.size <= eager_limit;
}

bool is_clear(const Connection &connection) {
  return connection.state == Connection::State::Open && connection.backlog == nullptr;
}

} // namespace

void Channel::send(ChannelId to, const Outgoing &outgoing, bool may_gather) {
  Connection &connection = route_to(to);
  if (is_clear(connection) && start(connection, outgoing, may_gather)) [[likely]]
    return;
  defer(connection, outgoing);
  if (connection.state == Connection::State::Open)
    request_credit(connection);
}

bool Channel::try_send_eager(ChannelId to, const Outgoing &outgoing) {
  Connection &connection = route_to(to);
  return is_eager(outgoing) && is_clear(connection) && start(connection, outgoing, false);
}

void Channel::send_service(ChannelId to, Header header, ByteSpan head, ByteSpan body,
                           bool may_gather) {
  Connection &connection = route_to(to);
  header.size = static_cast<std::uint16_t>(head.size() + body.size());
  const bool leaves = is_clear(connection);
  std::byte *payload = nullptr;
  if (leaves) [[likely]] {
    payload = append(connection, header);
  } else {
    std::vector<std::byte> &copy = defer(connection, {header}).own_payload;
    copy.resize(header.size);
    payload = copy.data();
  }
  copy_bytes(payload, head.data(), head.size());
  copy_bytes(payload + head.size(), body.data(), body.size());
  if (leaves && may_gather)
    gather(connection);
  else if (leaves)
    submit(connection, false);
}

// False if an eager message lacks credit. It waits for that, since a rendezvous in its place would
// make the sender wait for the receive.
bool Channel::start(Connection &connection, const Outgoing &outgoing, bool may_gather) {
  if (is_eager(outgoing)) {
    if (!connection.may_send.covers(outgoing.rts.size))
      return false;
    send_eager(connection, outgoing, may_gather);
  } else if (outgoing.header.kind == PacketKind::Cancel) {
    std::memcpy(append_outgoing(connection, outgoing, PacketKind::Cancel, sizeof(Rts)),
                &outgoing.rts, sizeof(Rts));
    submit(connection, may_gather);
  } else if (!try_send_eager_rts(connection, outgoing, may_gather)) {
    send_rts(connection, outgoing, may_gather);
  }
  return true;
}

std::byte *Channel::append_outgoing(Connection &connection, const Outgoing &outgoing,
                                    PacketKind kind, std::size_t size) {
  Header header = outgoing.header;
  const std::size_t prefix = header.sequenced != 0 ? sizeof outgoing.prefix : 0;
  header.kind = kind;
  header.size = static_cast<std::uint16_t>(prefix + size);
  std::byte *payload = append(connection, header);
  copy_bytes(payload, &outgoing.prefix, prefix);
  return payload + prefix;
}

void Channel::send_eager(Connection &connection, const Outgoing &outgoing, bool may_gather) {
  const Rts &message = outgoing.rts;
  count_message(Counter::vci_eager_messages, message.size);
  copy_bytes(append_outgoing(connection, outgoing, PacketKind::Eager, message.size), message.data,
             message.size);
  connection.may_send.spent += credit_cost(message.size);
  message.sender->next_in_frame = std::exchange(connection.open_frame->senders, message.sender);
  submit(connection, may_gather);
}

Deferred &Channel::defer(Connection &connection, const Outgoing &outgoing) {
  if (connection.backlog == nullptr) {
    connection.backlog = std::make_unique<std::deque<Deferred>>();
    ++backlogs_;
  }
  return connection.backlog->emplace_back(Deferred{outgoing, current_counters, {}});
}

// Sends what it can of the backlog. Messages for a congested rank take the rendezvous.
void Channel::resume(Connection &connection, std::optional<std::uint32_t> congested_mailbox) {
  std::deque<Deferred> &backlog = *connection.backlog;
  Counters *const own_counters = current_counters;
  const bool was_polling = std::exchange(is_polling_, true);
  for (; !backlog.empty(); backlog.pop_front()) {
    const Deferred &next = backlog.front();
    current_counters = next.counters;
    if (next.header.kind == PacketKind::Service || next.header.kind == PacketKind::Credit) {
      copy_bytes(append(connection, next.header), next.own_payload.data(), next.header.size);
      submit(connection, true);
    } else if (!start(connection, next, true)) {
      if (next.header.carrier != congested_mailbox)
        break;
      send_rts(connection, next, true);
    }
  }
  current_counters = own_counters;
  if (backlog.empty()) {
    connection.backlog.reset();
    --backlogs_;
  } else {
    request_credit(connection);
  }
  is_polling_ = was_polling;
  if (is_polling_)
    return;
  flush_open_frames();
  if (pending_ != 0)
    ask_for_attention();
}

void Channel::request_credit(Connection &connection) {
  SendCredit &credit = connection.may_send;
  if (credit.is_awaited())
    return;
  const std::uint32_t mailbox = connection.backlog->front().header.carrier;
  credit.requested = credit.spent;
  for (const Deferred &deferred : *connection.backlog) {
    if (credit.requested - credit.spent >= CreditPool::largest_request || !is_eager(deferred))
      break;
    credit.requested += credit_cost(deferred.rts.size);
  }
  send_note(connection, {Note::Kind::Request, mailbox, credit.requested});
}

void Channel::take_congestion(Connection &connection, const Note &note) {
  if (note.amount != connection.may_send.requested)
    return;
  connection.may_send.requested = 0;
  if (connection.backlog != nullptr)
    resume(connection, note.subject);
}

void Channel::answer_credit_requests() {
  for (; !credit_requests_.empty(); credit_requests_.pop_front()) {
    auto [connection, note] = credit_requests_.front();
    ReceiveCredit &credit = connection->may_receive;
    if (note.amount <= credit.announced)
      continue;
    if (note.amount > credit.limit && recipient_->is_congested(note.subject)) {
      note.kind = Note::Kind::Congested;
    } else {
      if (!credit_.grant(credit, note.amount))
        return;
      credit_.widen(credit, credit.held());
      note.kind = Note::Kind::Update;
    }
    send_note(*connection, note);
  }
}

void Channel::top_up(Connection &connection, std::uint32_t mailbox) {
  if (rts_payload_bytes_ > rts_payload_limit || recipient_->is_congested(mailbox))
    return;
  if (credit_.top_up(connection.may_receive))
    send_note(connection, {Note::Kind::Update, 0, 0});
  if (credit_.has_run_short()) [[unlikely]]
    recall_idle_credit();
}

// A sender is idle if it has sent nothing between two of these searches.
void Channel::recall_idle_credit() {
  if (now() < next_recall_)
    return;
  for (auto &[key, connection] : connections_)
    if (connection.state != Connection::State::Contacting &&
        credit_.recalls(connection.may_receive))
      send_note(connection, {Note::Kind::Recall, 0, credit_.share()});
  next_recall_ = now() + std::max(5 * millisecond, std::ssize(connections_) * microsecond);
}

} // namespace weft::net
