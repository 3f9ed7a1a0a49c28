#include "net/channel.h"

#include "base/causality.h"

namespace weft::net {

bool Channel::arm() {
  const ObjectSection section(lock, std::try_to_lock);
  if (!section)
    return false;
  watch.note_sleep();
  return arm_for_others();
}

bool Channel::arm_for_others() {
  // The first contact comes through the control plane, and has the channel watched.
  if (!framer_.is_open())
    return true;
  framer_.flush_open_frames();
  const bool is_armed = framer_.transport().arm() && !poll_transport();
  if (is_armed)
    watch.use_events();
  else
    watch.use_clock();
  return is_armed;
}

bool Channel::poll(Recipient *recipient) {
  if (!framer_.is_open())
    return false;
  if (recipient != nullptr)
    recipient_ = recipient;
  const bool worked = poll_transport();
  recipient_ = &owner_;
  if (watch.note_poll(worked)) [[unlikely]]
    arm_for_others();
  return worked;
}

bool Channel::poll_transport() {
  framer_.end_burst();
  bool worked = framer_.flush_open_frames();
  const bool has_answered = framer_.batch([&] {
    worked |= framer_.transport().poll();
    if (creditor_.has_requests()) [[unlikely]]
      creditor_.answer_requests(*recipient_);
    if (transfers_.has_waiting_fetches()) [[unlikely]]
      transfers_.start_fetches();
  });
  if (router_.is_asked_to_close()) [[unlikely]]
    router_.answer_close_requests();
  return worked || has_answered;
}

void Channel::take_contact(int process, const Contact &contact, ByteSpan address) {
  Connection *const connection = router_.take_contact(process, contact, address);
  if (connection == nullptr)
    return;
  if (connection->early_frames != nullptr && connection->state != Connection::State::Contacting)
    take_early_frames(*connection);
  outbox_.resume(*connection);
}

void Channel::take_frame(ByteSpan frame, ByteSpan attachment) {
  const auto header = load_as<FrameHeader>(frame.data());
  if (attachment.empty() && framer_.limits().attachment != 0)
    attachment = frame.subspan(header.size);
  frame = frame.first(header.size);
  Connection &connection = *router_.find({header.process, header.channel});
  // The remote channel's first frames may also overtake its answer to our first contact.
  if (header.sequence != connection.frames_taken ||
      connection.state == Connection::State::Contacting) [[unlikely]] {
    if (connection.early_frames == nullptr)
      connection.early_frames = std::make_unique<std::map<std::uint32_t, EarlyFrame>>();
    connection.early_frames->emplace(
        header.sequence,
        EarlyFrame{{frame.begin(), frame.end()}, {attachment.begin(), attachment.end()}});
    return;
  }
  read_frame(connection, frame, attachment);
  if (connection.early_frames != nullptr) [[unlikely]]
    take_early_frames(connection);
}

void Channel::take_early_frames(Connection &connection) {
  while (const auto next = connection.early_frames->extract(connection.frames_taken))
    read_frame(connection, next.mapped().frame, next.mapped().attachment);
  if (connection.early_frames->empty())
    connection.early_frames.reset();
}

void Channel::read_frame(Connection &connection, ByteSpan frame, ByteSpan attachment) {
  target_served.takes_effect();
  ++connection.frames_taken;
  ++frames_read_;
  connection.may_send.limit = load_as<FrameHeader>(frame.data()).credit_limit;
  std::optional<std::uint32_t> spent_on;
  Frame::for_each_packet(frame, [&](const Header &header, const std::byte *payload) {
    if (take_packet(connection, header, payload, attachment))
      spent_on = header.carrier;
  });
  if (spent_on)
    creditor_.top_up(connection, *spent_on, *recipient_);
  if (connection.backlog != nullptr) [[unlikely]]
    outbox_.resume(connection);
}

// True for a message that has spent credit, or has lacked it.
bool Channel::take_packet(Connection &connection, const Header &header, const std::byte *payload,
                          ByteSpan attachment) {
  const std::byte *const body = payload + serial_size(header);
  const std::size_t size = header.size - serial_size(header);
  std::optional<std::size_t> on_credit;
  bool is_held_back = false;
  ByteSpan attached;
  switch (header.kind) {
  case PacketKind::Cts:
    transfers_.take_cts(connection, payload);
    return false;
  case PacketKind::Credit:
    take_note(connection, load_as<Note>(payload));
    return false;
  case PacketKind::Eager:
    on_credit = size;
    break;
  case PacketKind::Pipelined:
    on_credit = load_as<std::uint64_t>(body);
    attached = attachment.first(*on_credit);
    break;
  case PacketKind::Rts: {
    const auto rts = load_as<Rts>(body);
    ++connection.open_answers;
    if (size > sizeof rts)
      on_credit = rts.size;
    is_held_back = rts.is_held_back;
    if (is_held_back)
      credit_.widen(connection.may_receive, credit_cost(rts.size));
    break;
  }
  default:
    break;
  }
  if (on_credit)
    credit_.note_arrival(connection.may_receive, *on_credit);
  recipient_->deliver({header, payload, attached});
  return on_credit || is_held_back;
}

void Channel::take_note(Connection &connection, const Note &note) {
  switch (note.kind) {
  case Note::Kind::Update:
    return;
  case Note::Kind::Request:
    creditor_.take_request(connection, note);
    return creditor_.answer_requests(*recipient_);
  case Note::Kind::Return:
    return credit_.take_back(connection.may_receive, note.amount);
  case Note::Kind::Congested:
  case Note::Kind::Recall:
    return outbox_.take_note(connection, note);
  case Note::Kind::Fence:
  case Note::Kind::FencePassed:
  case Note::Kind::Close:
    if (Connection *const freed = router_.take_note(connection, note))
      outbox_.resume(*freed);
  }
}

void Channel::add_message_counts(MessageCounts &counts) const {
  framer_.add_message_counts(counts);
  counts.received += frames_read_;
  for (const auto &[key, connection] : router_.connections())
    counts.unfinished += connection.is_clear() ? 0 : 1;
}

void Channel::close() {
  watch.stop();
  memory_.clear();
  framer_.close();
  router_.clear();
}

} // namespace weft::net
