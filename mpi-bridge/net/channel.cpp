// A channel's frames: gathering, sending, polling, and putting what arrives in order.
#include "net/channel.h"

#include "base/causality.h"

namespace weft::net {
namespace {

// So many sends go out one by one before the rest of a burst is gathered.
constexpr unsigned burst_length = 8;
constexpr std::size_t open_frame_limit = 16;
constexpr std::size_t spare_frame_limit = 4;
// A rank that has polled this often since the channel was armed is not about to sleep.
constexpr unsigned polls_while_armed = 64;
// A rank that spins on for milliseconds lets the progress thread stop looking by the clock.
constexpr unsigned idle_polls_before_arming = 1U << 14;

} // namespace

void SendFrame::complete() {
  channel->note_finished();
  channel->recycle(this);
}

void Channel::open_transport() {
  transport_ = owner_.backend().open(index_, *this);
  attachment_limit_ = owner_.backend().limits.attachment;
  sends_early_ = owner_.backend().limits.has_rendezvous;
  watch_.store(Watch::ByClock);
  owner_.watch_by_clock(*this, -1);
}

std::byte *Channel::append(Connection &connection, const Header &header) {
  std::unique_ptr<SendFrame> &open = connection.open_frame;
  if (open != nullptr && !open->frame.has_room_for(header.size))
    flush(connection);
  if (open == nullptr) {
    if (spare_frames_.empty()) {
      open = std::make_unique_for_overwrite<SendFrame>();
      open->channel = this;
    } else {
      open = std::move(spare_frames_.back());
      spare_frames_.pop_back();
    }
  }
  return open->frame.append(header);
}

// What a poll brings about leaves at the end of that poll.
void Channel::submit(Connection &connection, bool may_gather) {
  if (is_polling_ || (may_gather && ++sends_since_poll_ > burst_length))
    gather(connection);
  else
    flush(connection);
}

void Channel::gather(Connection &connection) {
  if (connection.is_listed_as_open)
    return;
  if (open_connections_.size() == open_frame_limit)
    flush_open_frames();
  open_connections_.push_back(&connection);
  connection.is_listed_as_open = true;
  if (!is_polling_)
    ask_for_attention();
}

void Channel::flush(Connection &connection, ByteSpan attachment) {
  told_other_process.has_happened();
  SendFrame *sending = connection.open_frame.release();
  sending->process = connection.remote.process;
  connection.may_receive.announced = connection.may_receive.limit;
  const ByteSpan bytes = sending->frame.seal(
      {process_, index_, connection.frames_sent++, 0, connection.may_receive.limit});
  ++message_counts_.sent;
  if (transport_->send_frame(connection.handle, bytes, attachment, *sending))
    recycle(sending);
  else
    note_pending();
}

bool Channel::flush_open_frames() {
  if (open_connections_.empty())
    return false;
  for (Connection *connection : open_connections_) {
    connection->is_listed_as_open = false;
    if (connection->open_frame != nullptr)
      flush(*connection);
  }
  open_connections_.clear();
  return true;
}

void Channel::recycle(SendFrame *sent) {
  std::unique_ptr<SendFrame> frame(sent);
  while (Transfer *transfer = frame->senders) {
    frame->senders = transfer->next_in_frame;
    transfer->on_done(*transfer, false);
  }
  frame->frame.clear();
  if (spare_frames_.size() < spare_frame_limit)
    spare_frames_.push_back(std::move(frame));
}

void Channel::note_pending() {
  ++pending_;
  if (!is_polling_)
    ask_for_attention();
}

void Channel::note_finished() { --pending_; }

void Channel::ask_for_attention() {
  is_transferring_.store(true, std::memory_order_relaxed);
  stop_watching_events();
}

void Channel::stop_watching_events() {
  if (watch_.load(std::memory_order_relaxed) != Watch::ByEvent)
    return;
  watch_.store(Watch::ByClock);
  owner_.watch_by_clock(*this, transport_->descriptor());
}

bool Channel::arm() {
  const ObjectSection section(lock, std::try_to_lock);
  if (!section)
    return false;
  polls_since_arming_ = 0;
  return arm_for_others();
}

bool Channel::arm_for_others() {
  // The first contact comes through the control plane, and has the channel watched.
  if (transport_ == nullptr)
    return true;
  flush_open_frames();
  if (!transport_->arm() || poll_transport()) {
    stop_watching_events();
    return false;
  }
  // First, since the event may be noted at once.
  if (watch_.exchange(Watch::ByEvent) != Watch::ByEvent)
    owner_.watch_descriptor(*this, transport_->descriptor());
  return true;
}

bool Channel::poll(Recipient *recipient) {
  if (transport_ == nullptr)
    return false;
  polls_.store(polls_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if (recipient != nullptr)
    recipient_ = recipient;
  const bool worked = poll_transport();
  recipient_ = &owner_;
  polls_since_arming_ = std::min(polls_since_arming_ + 1, polls_while_armed);
  idle_polls_ = worked ? 0 : idle_polls_ + 1;
  // Else each frame would wake the progress thread.
  if (worked && polls_since_arming_ == polls_while_armed)
    stop_watching_events();
  if (idle_polls_ == idle_polls_before_arming) [[unlikely]]
    arm_for_others();
  return worked;
}

bool Channel::poll_for_others() { return transport_ != nullptr && poll_transport(); }

bool Channel::poll_transport() {
  sends_since_poll_ = 0;
  bool worked = flush_open_frames();
  is_polling_ = true;
  worked |= transport_->poll();
  if (!credit_requests_.empty()) [[unlikely]]
    answer_credit_requests();
  if (!waiting_fetches_.empty()) [[unlikely]]
    start_fetches();
  worked |= flush_open_frames();
  is_polling_ = false;
  is_transferring_.store(pending_ != 0, std::memory_order_relaxed);
  return worked;
}

void Channel::take_frame(ByteSpan frame, ByteSpan attachment) {
  const auto header = load_as<FrameHeader>(frame.data());
  if (attachment.empty() && attachment_limit_ != 0)
    attachment = frame.subspan(header.size);
  frame = frame.first(header.size);
  Connection &connection = *find({header.process, header.channel});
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
  ++message_counts_.received;
  connection.may_send.limit = load_as<FrameHeader>(frame.data()).credit_limit;
  Frame::for_each_packet(frame, [&](const Header &header, const std::byte *payload) {
    take_packet(connection, header, payload, attachment);
  });
  if (const std::optional<std::uint32_t> mailbox = std::exchange(spent_on_, std::nullopt))
    top_up(connection, *mailbox);
  if (connection.backlog != nullptr && connection.state == Connection::State::Open) [[unlikely]]
    resume(connection);
}

void Channel::take_packet(Connection &connection, const Header &header, const std::byte *payload,
                          ByteSpan attachment) {
  switch (header.kind) {
  case PacketKind::Eager:
    credit_.note_arrival(connection.may_receive,
                         header.size - (header.sequenced != 0 ? sizeof(SequencePrefix) : 0));
    spent_on_ = header.carrier;
    break;
  case PacketKind::Rts:
    return take_rts(connection, header, payload, attachment);
  case PacketKind::Cts:
    return send_buffer(connection, load_as<Cts>(payload));
  case PacketKind::Cancelled:
    return take_cancellation(load_as<Rts>(payload));
  case PacketKind::Credit:
    return take_note(connection, load_as<Note>(payload));
  default:
    break;
  }
  recipient_->deliver(header.carrier, header, payload);
}

void Channel::send_note(Connection &connection, Note note) {
  send_own(connection, PacketKind::Credit, note);
}

void Channel::take_note(Connection &connection, const Note &note) {
  switch (note.kind) {
  case Note::Kind::Update:
    return;
  case Note::Kind::Request:
    credit_requests_.push_back({&connection, note});
    return answer_credit_requests();
  case Note::Kind::Congested:
    return take_congestion(connection, note);
  case Note::Kind::Recall:
    // A backlog is about to spend it.
    return send_note(
        connection, {Note::Kind::Return, 0,
                     connection.backlog == nullptr ? connection.may_send.give_up(note.amount) : 0});
  case Note::Kind::Return:
    return credit_.take_back(connection.may_receive, note.amount);
  case Note::Kind::Fence:
    return send_note(connection, {Note::Kind::FencePassed, note.subject, 0});
  case Note::Kind::FencePassed:
    return pass_fence({connection.remote.process, static_cast<int>(note.subject)});
  }
}

void Channel::add_message_counts(MessageCounts &counts) const {
  counts.sent += message_counts_.sent;
  counts.received += message_counts_.received;
  counts.unfinished += pending_ + backlogs_ + std::ssize(open_connections_);
}

void Channel::close() {
  watch_.store(Watch::Closed);
  memories_.clear();
  transport_.reset();
  recent_ = nullptr;
  connections_.clear();
}

} // namespace weft::net
