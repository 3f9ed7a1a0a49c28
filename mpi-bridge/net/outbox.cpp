#include "net/outbox.h"

#include "base/copy.h"

namespace weft::net {
namespace {

// UCX sends a frame that has an attachment as a header, which must fit a datagram.
constexpr std::size_t longest_frame_before_attachment = 256;

bool is_eager(const Outgoing &outgoing) { return outgoing.protocol == Protocol::Eager; }

} // namespace

void Outbox::send(Connection &connection, const Outgoing &outgoing, bool may_gather) {
  if (connection.is_clear() && start(connection, outgoing, may_gather)) [[likely]]
    return;
  connection.defer(outgoing);
  if (connection.state == Connection::State::Open)
    request_credit(connection);
}

bool Outbox::try_send_eager(Connection &connection, const Outgoing &outgoing) {
  return is_eager(outgoing) && connection.is_clear() && start(connection, outgoing, false);
}

// False if an eager message lacks credit. It waits for that, since a rendezvous in its place would
// make the sender wait for the receive.
bool Outbox::start(Connection &connection, const Outgoing &outgoing, bool may_gather) {
  const Rts &rts = outgoing.rts;
  if (is_eager(outgoing)) {
    if (!connection.may_send.try_spend(rts.size))
      return false;
    count_message(Counter::vci_eager_messages, rts.size);
    copy_bytes(framer_.append(connection, outgoing, PacketKind::Eager, rts.size), rts.sender->data,
               rts.size);
    connection.open_frame->add_sender(*rts.sender);
    framer_.submit(connection, may_gather);
  } else if (outgoing.header.kind == PacketKind::Cancel) {
    std::memcpy(framer_.append(connection, outgoing, PacketKind::Cancel, sizeof rts), &rts,
                sizeof rts);
    framer_.submit(connection, may_gather);
  } else {
    const bool carries = outgoing.protocol != Protocol::Rts && rts.size != 0 &&
                         connection.may_send.try_spend(rts.size);
    if (carries && outgoing.protocol == Protocol::Attached)
      send_attached(connection, outgoing);
    else
      transfers_.send_rts(connection, outgoing, carries, may_gather);
  }
  return true;
}

void Outbox::send_attached(Connection &connection, const Outgoing &outgoing) {
  const std::uint64_t size = outgoing.rts.size;
  count_message(Counter::vci_eager_messages, size);
  if (connection.open_frame != nullptr &&
      connection.open_frame->frame.size() > longest_frame_before_attachment)
    framer_.flush(connection);
  std::memcpy(framer_.append(connection, outgoing, PacketKind::Pipelined, sizeof size), &size,
              sizeof size);
  connection.open_frame->add_sender(*outgoing.rts.sender);
  framer_.flush(connection, {outgoing.rts.sender->data, size});
}

void Outbox::resume(Connection &connection, std::optional<std::uint32_t> congested_mailbox) {
  if (connection.backlog == nullptr || connection.state != Connection::State::Open)
    return;
  framer_.batch([&] {
    std::deque<Deferred> &backlog = *connection.backlog;
    Counters *const own_counters = current_counters;
    for (; !backlog.empty(); backlog.pop_front()) {
      const Deferred &next = backlog.front();
      current_counters = next.counters;
      if (next.own_payload) {
        copy_bytes(framer_.append(connection, next.header), next.own_payload->data(),
                   next.header.size);
        framer_.submit(connection, true);
      } else if (!start(connection, next, true)) {
        if (next.header.carrier != congested_mailbox)
          break;
        transfers_.send_rts(connection, next, false, true);
      }
    }
    current_counters = own_counters;
    if (backlog.empty())
      connection.backlog.reset();
    else
      request_credit(connection);
  });
}

void Outbox::request_credit(Connection &connection) {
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
  framer_.send_note(connection, {Note::Kind::Request, mailbox, credit.requested});
}

void Outbox::take_note(Connection &connection, const Note &note) {
  if (note.kind == Note::Kind::Recall) {
    // A connection with a backlog returns no credit, since it is about to spend it.
    const auto returned =
        connection.backlog == nullptr ? connection.may_send.give_up(note.amount) : 0;
    framer_.send_note(connection, {Note::Kind::Return, 0, returned});
  } else if (note.amount == connection.may_send.requested) {
    connection.may_send.requested = 0;
    resume(connection, note.subject);
  }
}

} // namespace weft::net
