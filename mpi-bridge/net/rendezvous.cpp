// A channel's messages that are announced by an RTS.
//
// The receiver answers a plain RTS with a CTS, and the bytes then go straight between the two
// buffers. An eager RTS brings its bytes along, on credit, which saves that round trip.
// It carries a standard message that is too long for an inbox, or a short synchronous one, whose
// sender still waits for an empty CTS.
//
// Where the transport has a handshake of its own, the bytes are handed to it early, with the RTS.
// The two handshakes then overlap, and the CTS only tells the sender that there was a receive.
//
// In an RTS that has arrived, `data` is the RtsPayload or null, and `reply_to` holds both channels.
#include "net/buffer_operation.h"

namespace weft::net {
namespace {

// Further ones wait their turn, so that no back end has to search long lists.
constexpr unsigned running_fetch_limit = 64;
constexpr std::size_t early_send_limit = 64;
// Some transports cut a longer buffer into pieces, one after the other.
constexpr std::size_t longest_early_send = std::size_t{1} << 30;

// A tag that a receiver chooses is even. That of an early send is odd, and must differ from all
// others at the receiver, in the 31 bits that every network has. From the top, it holds the number
// of the connection there, a count of the slot's uses, and the slot.
constexpr std::uint32_t early_connection_limit = 1 << 20;

std::uint32_t early_tag_for(std::uint32_t connection, std::uint8_t uses, std::size_t slot) {
  return connection << 11 | (uses % 16U) << 7 | static_cast<std::uint32_t>(slot) << 1 | 1;
}
bool is_early(std::uint64_t tag) { return tag % 2 != 0; }
std::size_t slot_of(std::uint32_t early_tag) { return early_tag / 2 % early_send_limit; }

} // namespace

struct Channel::RtsPayload {
  ByteSpan bytes; // in the frame at first, and in `copy` if no receive has taken it from there
  std::unique_ptr<std::byte[]> copy;

  static RtsPayload *of(const Rts &rts) {
    return reinterpret_cast<RtsPayload *>(const_cast<std::byte *>(rts.data));
  }
};

void Channel::send_rts(Connection &connection, const Outgoing &outgoing, bool may_gather) {
  Rts rts = outgoing.rts;
  rts.data = nullptr;
  rts.is_held_back = outgoing.header.kind == PacketKind::Eager &&
                     rts.size <= std::max(eager_limit, attachment_limit_);
  count_message(Counter::vci_direct_messages, rts.size);
  EarlySend *const early = sends_early_ ? prepare_early_send(connection, rts) : nullptr;
  std::memcpy(append_outgoing(connection, outgoing, PacketKind::Rts, sizeof rts), &rts, sizeof rts);
  submit(connection, may_gather);
  if (early != nullptr && transport_->send_buffer(connection.handle, rts.early_tag,
                                                  {outgoing.rts.data, rts.size}, *early))
    early->complete();
}

// Null if the bytes are to wait for the CTS.
Channel::EarlySend *Channel::prepare_early_send(const Connection &connection, Rts &rts) {
  if (rts.size <= longest_attachment || rts.size > longest_early_send ||
      connection.remote_number >= early_connection_limit)
    return nullptr;
  const std::size_t slot =
      std::ranges::find(early_sends_, nullptr, [](const auto &each) { return each->sender; }) -
      early_sends_.begin();
  if (slot == early_send_limit)
    return nullptr;
  if (slot == early_sends_.size())
    early_sends_.emplace_back(std::make_unique<EarlySend>())->channel = this;
  EarlySend &send = *early_sends_[slot];
  send.process = connection.remote.process;
  send.sender = rts.sender;
  send.has_left = send.is_answered = false;
  rts.early_tag = early_tag_for(connection.remote_number, ++send.uses, slot);
  // The transport may have work that no event announces.
  stop_watching_events();
  return &send;
}

void Channel::EarlySend::complete() {
  has_left = true;
  if (is_answered)
    channel->end_early_send(*this);
}

// It counts as pending only from here on, since nothing says that it will ever be received.
void Channel::answer_early_send(std::uint32_t tag, bool is_cancelled) {
  EarlySend &send = *early_sends_[slot_of(tag)];
  send.is_answered = true;
  send.is_cancelled = is_cancelled;
  note_pending();
  if (send.has_left)
    end_early_send(send);
}

void Channel::end_early_send(EarlySend &send) {
  note_finished();
  Transfer &sender = *std::exchange(send.sender, nullptr);
  sender.on_done(sender, send.is_cancelled);
}

bool Channel::try_send_eager_rts(Connection &connection, const Outgoing &outgoing,
                                 bool may_gather) {
  Rts rts = outgoing.rts;
  const bool is_synchronous = outgoing.header.kind == PacketKind::Rts;
  if (rts.size > (is_synchronous ? eager_limit : attachment_limit_) || rts.data == nullptr ||
      !connection.may_send.covers(rts.size))
    return false;
  connection.may_send.spent += credit_cost(rts.size);
  if (is_synchronous) {
    count_message(Counter::vci_direct_messages, rts.size);
    std::byte *payload =
        append_outgoing(connection, outgoing, PacketKind::Rts, sizeof rts + rts.size);
    std::memcpy(payload, &rts, sizeof rts);
    copy_bytes(payload + sizeof rts, rts.data, rts.size);
    submit(connection, may_gather);
    return true;
  }
  count_message(Counter::vci_eager_messages, rts.size);
  // A frame with an attachment must be short.
  if (connection.open_frame != nullptr)
    flush(connection);
  Transfer *sender = std::exchange(rts.sender, nullptr);
  std::memcpy(append_outgoing(connection, outgoing, PacketKind::Rts, sizeof rts), &rts, sizeof rts);
  sender->next_in_frame = nullptr;
  connection.open_frame->senders = sender;
  flush(connection, {rts.data, rts.size});
  return true;
}

void Channel::take_rts(Connection &connection, Header header, const std::byte *payload,
                       ByteSpan attachment) {
  const std::size_t prefix = header.sequenced != 0 ? sizeof(SequencePrefix) : 0;
  auto rts = load_as<Rts>(payload + prefix);
  rts.reply_to = static_cast<std::uint32_t>(index_ << 16 | connection.remote.channel);
  if (rts.data != nullptr) {
    credit_.note_arrival(connection.may_receive, rts.size);
    spent_on_ = header.carrier;
    arriving_rts_payload_ = new RtsPayload{
        rts.sender == nullptr ? attachment : ByteSpan(payload + prefix + sizeof rts, rts.size), {}};
    rts_payload_bytes_ += credit_cost(rts.size);
    rts.data = reinterpret_cast<const std::byte *>(arriving_rts_payload_);
  } else if (rts.is_held_back) {
    credit_.widen(connection.may_receive, credit_cost(rts.size));
    spent_on_ = header.carrier;
  }
  std::array<std::byte, sizeof(SequencePrefix) + sizeof rts> rewritten;
  copy_bytes(rewritten.data(), payload, prefix);
  std::memcpy(&rewritten[prefix], &rts, sizeof rts);
  header.size = static_cast<std::uint16_t>(prefix + sizeof rts);
  recipient_->deliver(header.carrier, header, rewritten.data());
  if (RtsPayload *rts_payload = std::exchange(arriving_rts_payload_, nullptr)) {
    rts_payload->copy = std::make_unique_for_overwrite<std::byte[]>(rts.size);
    copy_bytes(rts_payload->copy.get(), rts_payload->bytes.data(), rts.size);
    rts_payload->bytes = {rts_payload->copy.get(), rts.size};
  }
}

Connection &Channel::origin_of(const Rts &rts) {
  return *find({rts.process, static_cast<int>(rts.reply_to & 0xffff)});
}

void Channel::fetch(const Rts &rts, Transfer &into) {
  const RtsPayload *rts_payload = RtsPayload::of(rts);
  if (rts_payload == nullptr && (into.size != 0 || rts.early_tag != 0)) {
    waiting_fetches_.push_back({&origin_of(rts), rts.sender, &into,
                                rts.early_tag != 0 ? rts.size : into.size, rts.early_tag});
    start_fetches();
    return;
  }
  if (rts.sender != nullptr)
    send_own(origin_of(rts), PacketKind::Cts, Cts{rts.sender, 0, 0});
  if (rts_payload != nullptr)
    copy_bytes(into.data, rts_payload->bytes.data(), into.size);
  discard(rts);
  into.on_done(into, false);
}

void Channel::start_fetches() {
  while (!waiting_fetches_.empty() && running_fetches_ < running_fetch_limit) {
    const Fetch fetch = waiting_fetches_.front();
    waiting_fetches_.pop_front();
    receive_buffer(fetch);
  }
}

void Channel::receive_buffer(const Fetch &fetch) {
  Connection &connection = *fetch.connection;
  const Cts cts{fetch.sender, fetch.size, fetch.early_tag != 0 ? fetch.early_tag : next_tag_ += 2};
  ++running_fetches_;
  auto *operation = new BufferOperation(*this, connection.remote.process, fetch.into, true);
  if (transport_->receive_buffer(connection.handle, cts.tag, operation->room_for(cts.size),
                                 *operation))
    operation->complete();
  if (fetch.into != nullptr)
    send_own(connection, PacketKind::Cts, cts);
}

void Channel::send_buffer(Connection &connection, const Cts &cts) {
  if (is_early(cts.tag))
    return answer_early_send(static_cast<std::uint32_t>(cts.tag), false);
  if (cts.size == 0)
    return cts.sender->on_done(*cts.sender, false);
  auto *operation = new BufferOperation(*this, connection.remote.process, *cts.sender);
  if (transport_->send_buffer(connection.handle, cts.tag, {cts.sender->data, cts.size}, *operation))
    operation->complete();
}

void Channel::take_cancellation(const Rts &rts) {
  if (rts.early_tag != 0)
    answer_early_send(rts.early_tag, true);
  else
    rts.sender->on_done(*rts.sender, true);
}

void Channel::confirm_cancel(const Rts &rts) {
  discard(rts);
  send_own(origin_of(rts), PacketKind::Cancelled, rts);
}

void Channel::discard(const Rts &rts) {
  if (rts.early_tag != 0)
    return receive_buffer({&origin_of(rts), nullptr, nullptr, rts.size, rts.early_tag});
  RtsPayload *rts_payload = RtsPayload::of(rts);
  if (rts_payload == nullptr)
    return;
  if (rts_payload == arriving_rts_payload_)
    arriving_rts_payload_ = nullptr;
  rts_payload_bytes_ -= credit_cost(rts.size);
  delete rts_payload;
}

} // namespace weft::net
