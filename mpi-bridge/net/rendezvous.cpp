// A channel's messages that are announced by an RTS.
//
// The receiver answers a plain RTS with a CTS, and the bytes then go straight between the two
// buffers. A parcel is an RTS that brings its bytes along, on credit, which saves that round trip.
// It carries a standard message that is too long for an inbox, or a short synchronous one, whose
// sender still waits for an empty CTS.
//
// In an RTS that has arrived, `data` is the Parcel or null, and `reply_to` holds both channels.
#include "net/channel.h"

#include "base/copy.h"

namespace weft::net {
namespace {

// Further ones wait their turn, so that no back end has to search long lists.
constexpr unsigned running_fetch_limit = 64;

} // namespace

struct Channel::Parcel {
  ByteSpan bytes; // in the frame at first, and in `copy` if no receive has taken it from there
  std::unique_ptr<std::byte[]> copy;

  static Parcel *of(const Rts &rts) {
    return reinterpret_cast<Parcel *>(const_cast<std::byte *>(rts.data));
  }
};

class Channel::BufferOperation final : public Completion {
public:
  BufferOperation(Channel &channel, const Connection &connection, Transfer &transfer, bool is_fetch)
      : channel_(channel), transfer_(transfer), is_fetch_(is_fetch) {
    process = connection.peer.process;
    channel.note_pending();
  }

  void complete() override {
    channel_.note_finished();
    channel_.running_fetches_ -= is_fetch_ ? 1 : 0;
    transfer_.on_done(transfer_, false);
    delete this;
  }

private:
  Channel &channel_;
  Transfer &transfer_;
  bool is_fetch_;
};

void Channel::send_rts(Connection &connection, const Outgoing &outgoing, bool may_gather) {
  Rts rts = outgoing.rts;
  rts.data = nullptr;
  rts.is_held_back = outgoing.header.kind == PacketKind::Eager &&
                     rts.size <= std::max(eager_limit, attachment_limit_);
  count_message(Counter::vci_direct_messages, rts.size);
  std::memcpy(append_outgoing(connection, outgoing, PacketKind::Rts, sizeof rts), &rts, sizeof rts);
  submit(connection, may_gather);
}

bool Channel::try_send_parcel(Connection &connection, const Outgoing &outgoing, bool may_gather) {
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
  rts.reply_to = static_cast<std::uint32_t>(index_ << 16 | connection.peer.channel);
  if (rts.data != nullptr) {
    credit_.note_arrival(connection.may_receive, rts.size);
    spent_on_ = header.carrier;
    arriving_parcel_ = new Parcel{
        rts.sender == nullptr ? attachment : ByteSpan(payload + prefix + sizeof rts, rts.size), {}};
    parcel_bytes_ += credit_cost(rts.size);
    rts.data = reinterpret_cast<const std::byte *>(arriving_parcel_);
  }
  std::array<std::byte, sizeof(SequencePrefix) + sizeof rts> rewritten;
  copy_bytes(rewritten.data(), payload, prefix);
  std::memcpy(&rewritten[prefix], &rts, sizeof rts);
  header.size = static_cast<std::uint16_t>(prefix + sizeof rts);
  recipient_->deliver(header.carrier, header, rewritten.data());
  if (Parcel *parcel = std::exchange(arriving_parcel_, nullptr)) {
    parcel->copy = std::make_unique_for_overwrite<std::byte[]>(rts.size);
    copy_bytes(parcel->copy.get(), parcel->bytes.data(), rts.size);
    parcel->bytes = {parcel->copy.get(), rts.size};
  }
}

Connection &Channel::origin_of(const Rts &rts) {
  return *find({rts.process, static_cast<int>(rts.reply_to & 0xffff)});
}

void Channel::fetch(const Rts &rts, Transfer &into) {
  const Parcel *parcel = Parcel::of(rts);
  if (parcel == nullptr && into.size != 0) {
    waiting_fetches_.push_back({&origin_of(rts), rts.sender, &into});
    start_fetches();
    return;
  }
  if (rts.sender != nullptr)
    send_own(origin_of(rts), PacketKind::Cts, Cts{rts.sender, 0, 0});
  if (parcel != nullptr)
    copy_bytes(into.data, parcel->bytes.data(), into.size);
  discard(rts);
  into.on_done(into, false);
}

void Channel::start_fetches() {
  while (!waiting_fetches_.empty() && running_fetches_ < running_fetch_limit) {
    const auto [connection, sender, into] = waiting_fetches_.front();
    waiting_fetches_.pop_front();
    ++running_fetches_;
    const Cts cts{sender, into->size, next_tag_++};
    auto *operation = new BufferOperation(*this, *connection, *into, true);
    if (transport_->receive_buffer(connection->handle, cts.tag, {into->data, cts.size}, *operation))
      operation->complete();
    send_own(*connection, PacketKind::Cts, cts);
  }
}

void Channel::send_buffer(Connection &connection, const Cts &cts) {
  if (cts.size == 0)
    return cts.sender->on_done(*cts.sender, false);
  auto *operation = new BufferOperation(*this, connection, *cts.sender, false);
  if (transport_->send_buffer(connection.handle, cts.tag, {cts.sender->data, cts.size}, *operation))
    operation->complete();
}

void Channel::confirm_cancel(const Rts &rts) {
  discard(rts);
  send_own(origin_of(rts), PacketKind::Cancelled, rts);
}

void Channel::discard(const Rts &rts) {
  Parcel *parcel = Parcel::of(rts);
  if (parcel == nullptr)
    return;
  if (parcel == arriving_parcel_)
    arriving_parcel_ = nullptr;
  parcel_bytes_ -= credit_cost(rts.size);
  delete parcel;
}

} // namespace weft::net
