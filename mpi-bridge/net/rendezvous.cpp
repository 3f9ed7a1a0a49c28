// In an RTS that has arrived, `data` is the RtsPayload or null, and `reply_to` holds both channels.
#include "net/rendezvous.h"

#include "base/copy.h"
#include "net/buffer_operation.h"

namespace weft::net {
namespace {

// Further fetches wait their turn, so that no back end has to search long lists.
constexpr unsigned running_fetch_limit = 64;
constexpr std::size_t early_send_limit = 64;
// UCX sends a frame that has an attachment as a header, which must fit a datagram.
constexpr std::size_t longest_frame_before_attachment = 256;

// A tag that a receiver chooses is even. That of an early send is odd, and must differ from all
// others at the receiver, in the 31 bits that every network has. From the top, it holds the number
// of the connection there, a count of the slot's uses, and the slot.
constexpr std::uint32_t early_connection_limit = 1 << 20;

std::uint32_t early_tag_for(std::uint32_t connection, std::uint8_t uses, std::size_t slot) {
  return connection << 11 | (uses % 16U) << 7 | static_cast<std::uint32_t>(slot) << 1 | 1;
}
std::size_t slot_of(std::uint32_t early_tag) { return early_tag / 2 % early_send_limit; }

} // namespace

struct Rendezvous::RtsPayload {
  ByteSpan bytes; // in the frame at first, and in `copy` if no receive has taken it from there
  std::unique_ptr<std::byte[]> copy;

  static RtsPayload *of(const Rts &rts) {
    return reinterpret_cast<RtsPayload *>(const_cast<std::byte *>(rts.data));
  }
};

class Rendezvous::BufferReceive final : public BufferOperation {
public:
  BufferReceive(Rendezvous &rendezvous, Connection &connection, Transfer *into)
      : BufferOperation(rendezvous.framer_, connection.remote.process, into),
        rendezvous_(rendezvous), connection_(connection) {
    ++rendezvous.running_fetches_;
    ++connection.open_answers;
  }
  ~BufferReceive() override {
    --rendezvous_.running_fetches_;
    --connection_.open_answers;
  }

  // What a dropped buffer is cut to. libfabric's rxm never finishes a receive of no bytes.
  std::byte first_byte{};

private:
  Rendezvous &rendezvous_;
  Connection &connection_;
};

bool Rendezvous::fits_transport(const Outgoing &outgoing) const {
  return outgoing.rts.size <= std::max(eager_limit, framer_.limits().attachment);
}

bool Rendezvous::try_send_eager_rts(Connection &connection, const Outgoing &outgoing,
                                    bool may_gather) {
  Rts rts = outgoing.rts;
  if (!fits_transport(outgoing) || rts.data == nullptr || !connection.may_send.try_spend(rts.size))
    return false;
  if (outgoing.is_synchronous()) {
    count_message(Counter::vci_direct_messages, rts.size);
    std::byte *payload =
        framer_.append(connection, outgoing, PacketKind::Rts, sizeof rts + rts.size);
    std::memcpy(payload, &rts, sizeof rts);
    copy_bytes(payload + sizeof rts, rts.data, rts.size);
    framer_.submit(connection, may_gather);
    return true;
  }
  count_message(Counter::vci_eager_messages, rts.size);
  if (connection.open_frame != nullptr &&
      connection.open_frame->frame.size() > longest_frame_before_attachment)
    framer_.flush(connection);
  Transfer &sender = *std::exchange(rts.sender, nullptr);
  std::memcpy(framer_.append(connection, outgoing, PacketKind::Rts, sizeof rts), &rts, sizeof rts);
  connection.open_frame->add_sender(sender);
  framer_.flush(connection, {rts.data, rts.size});
  return true;
}

void Rendezvous::send_rts(Connection &connection, const Outgoing &outgoing, bool may_gather) {
  Rts rts = outgoing.rts;
  rts.data = nullptr;
  rts.is_held_back = !outgoing.is_synchronous() && outgoing.protocol() != Protocol::Rts &&
                     fits_transport(outgoing);
  count_message(Counter::vci_direct_messages, rts.size);
  EarlySend *const early = prepare_early_send(connection, rts);
  std::memcpy(framer_.append(connection, outgoing, PacketKind::Rts, sizeof rts), &rts, sizeof rts);
  framer_.submit(connection, may_gather);
  if (early != nullptr && framer_.transport().send_buffer(connection.handle, rts.early_tag,
                                                          {outgoing.rts.data, rts.size}, *early))
    early->complete();
}

// Null if the bytes are to wait for the CTS.
Rendezvous::EarlySend *Rendezvous::prepare_early_send(const Connection &connection, Rts &rts) {
  if (!framer_.limits().has_rendezvous || rts.size <= longest_attachment ||
      rts.size > framer_.limits().longest_piece ||
      connection.remote_number >= early_connection_limit)
    return nullptr;
  const std::size_t slot =
      std::ranges::find(early_sends_, false, &EarlySend::is_in_use) - early_sends_.begin();
  if (slot == early_send_limit)
    return nullptr;
  if (slot == early_sends_.size())
    early_sends_.emplace_back(std::make_unique<EarlySend>())->rendezvous = this;
  EarlySend &send = *early_sends_[slot];
  send.process = connection.remote.process;
  send.to = connection.handle;
  send.is_in_use = true;
  rts.early_tag = early_tag_for(connection.remote_number, ++send.uses, slot);
  framer_.watch.use_clock();
  return &send;
}

void Rendezvous::EarlySend::complete() {
  has_left = true;
  rendezvous->end_early_send(*this);
}

void Rendezvous::take_cts(Connection &connection, const std::byte *payload) {
  const auto cts = load_as<Cts>(payload);
  if (cts.early_tag == 0)
    return obey(connection.handle, connection.remote.process, cts);
  // An early send counts as pending only from its CTS on, since until then nothing said that it
  // would ever be received.
  framer_.note_pending();
  EarlySend &send = *early_sends_[slot_of(cts.early_tag)];
  send.cts = cts;
  end_early_send(send);
}

void Rendezvous::end_early_send(EarlySend &send) {
  if (!send.has_left || !send.cts)
    return;
  const Cts cts = *send.cts;
  framer_.note_finished();
  send.cts.reset();
  send.is_in_use = send.has_left = false;
  obey(send.to, send.process, cts);
}

void Rendezvous::obey(ConnectionHandle to, int process, const Cts &cts) {
  if (cts.size == 0)
    return cts.sender->on_done(*cts.sender, cts.is_cancelled != 0);
  auto *operation = new BufferOperation(framer_, process, cts.sender);
  if (framer_.transport().send_buffer(to, cts.tag, {cts.sender->data, cts.size}, *operation))
    operation->complete();
}

void Rendezvous::take_rts(Connection &connection, Header header, const std::byte *payload,
                          ByteSpan attachment, Recipient &recipient) {
  const std::size_t prefix = prefix_size(header);
  auto rts = load_as<Rts>(payload + prefix);
  rts.reply_to = static_cast<std::uint32_t>(framer_.self.channel << 16 | connection.remote.channel);
  connection.open_answers += rts.sender != nullptr ? 1 : 0;
  if (rts.data != nullptr) {
    arriving_payload_ = new RtsPayload{
        rts.sender == nullptr ? attachment : ByteSpan(payload + prefix + sizeof rts, rts.size), {}};
    stored_bytes_ += credit_cost(rts.size);
    rts.data = reinterpret_cast<const std::byte *>(arriving_payload_);
  }
  std::array<std::byte, sizeof(SequencePrefix) + sizeof rts> rewritten;
  copy_bytes(rewritten.data(), payload, prefix);
  std::memcpy(&rewritten[prefix], &rts, sizeof rts);
  header.size = static_cast<std::uint16_t>(prefix + sizeof rts);
  recipient.deliver(header.carrier, header, rewritten.data());
  if (RtsPayload *unmatched = std::exchange(arriving_payload_, nullptr)) {
    unmatched->copy = std::make_unique_for_overwrite<std::byte[]>(rts.size);
    copy_bytes(unmatched->copy.get(), unmatched->bytes.data(), rts.size);
    unmatched->bytes = {unmatched->copy.get(), rts.size};
  }
}

Connection &Rendezvous::origin_of(const Rts &rts) {
  return *router_.find({rts.process, static_cast<int>(rts.reply_to & 0xffff)});
}

void Rendezvous::fetch(const Rts &rts, Transfer &into) {
  const RtsPayload *payload = RtsPayload::of(rts);
  if (payload == nullptr && into.size != 0) {
    waiting_fetches_.emplace_back(rts, &into);
    return start_fetches();
  }
  if (rts.sender != nullptr)
    framer_.send_own(origin_of(rts), PacketKind::Cts,
                     Cts{.sender = rts.sender, .early_tag = rts.early_tag});
  if (payload != nullptr)
    copy_bytes(into.data, payload->bytes.data(), into.size);
  discard(rts);
  into.on_done(into, false);
}

void Rendezvous::start_fetches() {
  while (!waiting_fetches_.empty() && running_fetches_ < running_fetch_limit) {
    const auto [rts, into] = waiting_fetches_.front();
    waiting_fetches_.pop_front();
    Connection &connection = origin_of(rts);
    Cts cts{.sender = rts.sender, .early_tag = rts.early_tag};
    if (rts.early_tag != 0 && into->size == rts.size) {
      --connection.open_answers;
      receive_buffer(connection, rts.early_tag, into);
    } else {
      discard(rts);
      cts.size = into->size;
      cts.tag = next_tag_ += 2;
      receive_buffer(connection, cts.tag, into);
    }
    framer_.send_own(connection, PacketKind::Cts, cts);
  }
}

// Without `into`, the bytes are dropped.
void Rendezvous::receive_buffer(Connection &connection, std::uint64_t tag, Transfer *into) {
  auto *operation = new BufferReceive(*this, connection, into);
  const auto room =
      into != nullptr ? std::span(into->data, into->size) : std::span(&operation->first_byte, 1);
  if (framer_.transport().receive_buffer(connection.handle, tag, room, *operation))
    operation->complete();
}

void Rendezvous::confirm_cancel(const Rts &rts) {
  framer_.send_own(origin_of(rts), PacketKind::Cts,
                   Cts{.sender = rts.sender, .early_tag = rts.early_tag, .is_cancelled = 1});
  discard(rts);
}

void Rendezvous::discard(const Rts &rts) {
  if (rts.sender != nullptr)
    --origin_of(rts).open_answers;
  if (rts.early_tag != 0)
    return receive_buffer(origin_of(rts), rts.early_tag, nullptr);
  RtsPayload *payload = RtsPayload::of(rts);
  if (payload == nullptr)
    return;
  if (payload == arriving_payload_)
    arriving_payload_ = nullptr;
  stored_bytes_ -= credit_cost(rts.size);
  delete payload;
}

} // namespace weft::net
