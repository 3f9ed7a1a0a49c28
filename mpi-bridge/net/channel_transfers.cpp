#include "net/channel_transfers.h"

#include "base/copy.h"
#include "net/buffer_operation.h"

namespace weft::net {
namespace {

// Further fetches wait their turn, so that no back end has to search long lists.
constexpr unsigned running_fetch_limit = 64;
constexpr std::size_t early_send_limit = 64;

// A tag that a receiver chooses is even. That of an early send is odd, and must differ from all
// others at the receiver, in the 31 bits that every network has. From the top, it holds the number
// of the connection there, a count of the slot's uses, and the slot.
constexpr std::uint32_t early_connection_limit = 1 << 20;

std::uint32_t early_tag_for(std::uint32_t connection, std::uint8_t uses, std::size_t slot) {
  return connection << 11 | (uses % 16U) << 7 | static_cast<std::uint32_t>(slot) << 1 | 1;
}
std::size_t slot_of(std::uint64_t early_tag) { return early_tag / 2 % early_send_limit; }

} // namespace

class ChannelTransfers::BufferReceive final : public BufferOperation {
public:
  BufferReceive(ChannelTransfers &transfers, Connection &connection, Transfer *into)
      : BufferOperation(transfers.framer_, connection.remote.process, into), transfers_(transfers),
        connection_(connection) {
    ++transfers.running_fetches_;
    ++connection.open_answers;
  }
  ~BufferReceive() override {
    --transfers_.running_fetches_;
    --connection_.open_answers;
  }

  // What a dropped buffer is cut to. libfabric's rxm never finishes a receive of no bytes.
  std::byte first_byte{};

private:
  ChannelTransfers &transfers_;
  Connection &connection_;
};

void ChannelTransfers::send_rts(Connection &connection, const Outgoing &outgoing, bool carries,
                                bool may_gather) {
  Rts rts = outgoing.rts;
  const ByteSpan bytes(rts.sender->data, rts.size);
  rts.reply_to = static_cast<std::uint32_t>(connection.remote.channel << 16 | framer_.self.channel);
  rts.early_tag = 0;
  count_message(Counter::vci_direct_messages, rts.size);
  EarlySend *const early = prepare_early_send(connection, rts);
  const std::size_t carried = carries ? rts.size : 0;
  std::byte *payload = framer_.append(connection, outgoing, PacketKind::Rts, sizeof rts + carried);
  std::memcpy(payload, &rts, sizeof rts);
  copy_bytes(payload + sizeof rts, bytes.data(), carried);
  framer_.submit(connection, may_gather);
  if (early != nullptr &&
      framer_.transport().send_buffer(connection.handle, rts.early_tag, bytes, *early))
    early->complete();
}

// Null if the bytes are to wait for the CTS.
ChannelTransfers::EarlySend *ChannelTransfers::prepare_early_send(const Connection &connection,
                                                                  Rts &rts) {
  if (!framer_.limits().has_rendezvous || rts.size <= longest_attachment ||
      rts.size > framer_.limits().longest_piece ||
      connection.remote_number >= early_connection_limit)
    return nullptr;
  const std::size_t slot =
      std::ranges::find(early_sends_, false, &EarlySend::is_in_use) - early_sends_.begin();
  if (slot == early_send_limit)
    return nullptr;
  if (slot == early_sends_.size())
    early_sends_.emplace_back(std::make_unique<EarlySend>())->transfers = this;
  EarlySend &send = *early_sends_[slot];
  send.process = connection.remote.process;
  send.to = connection.handle;
  send.is_in_use = true;
  rts.early_tag = early_tag_for(connection.remote_number, ++send.uses, slot);
  framer_.watch.use_clock();
  return &send;
}

void ChannelTransfers::EarlySend::complete() {
  has_left = true;
  transfers->end_early_send(*this);
}

void ChannelTransfers::take_cts(Connection &connection, const std::byte *payload) {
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

void ChannelTransfers::end_early_send(EarlySend &send) {
  if (!send.has_left || !send.cts)
    return;
  const Cts cts = *send.cts;
  framer_.note_finished();
  send.cts.reset();
  send.is_in_use = send.has_left = false;
  obey(send.to, send.process, cts);
}

void ChannelTransfers::obey(ConnectionHandle to, int process, const Cts &cts) {
  if (cts.size == 0)
    return cts.sender->on_done(*cts.sender, cts.is_cancelled != 0);
  auto *operation = new BufferOperation(framer_, process, cts.sender);
  if (framer_.transport().send_buffer(to, cts.tag, {cts.sender->data, cts.size}, *operation))
    operation->complete();
}

Connection &ChannelTransfers::origin_of(const Rts &rts) {
  return *router_.find({rts.process, static_cast<int>(rts.reply_to & 0xffff)});
}

void ChannelTransfers::fetch(const Rts &rts, Transfer &into) {
  waiting_fetches_.emplace_back(rts, &into);
  start_fetches();
}

void ChannelTransfers::start_fetches() {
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
void ChannelTransfers::receive_buffer(Connection &connection, std::uint64_t tag, Transfer *into) {
  auto *operation = new BufferReceive(*this, connection, into);
  const auto room =
      into != nullptr ? std::span(into->data, into->size) : std::span(&operation->first_byte, 1);
  if (framer_.transport().receive_buffer(connection.handle, tag, room, *operation))
    operation->complete();
}

void ChannelTransfers::send_fin(const Rts &rts, bool cancelled) {
  framer_.send_own(
      origin_of(rts), PacketKind::Cts,
      Cts{.sender = rts.sender, .early_tag = rts.early_tag, .is_cancelled = cancelled});
  discard(rts);
}

void ChannelTransfers::discard(const Rts &rts) {
  --origin_of(rts).open_answers;
  if (rts.early_tag != 0)
    receive_buffer(origin_of(rts), rts.early_tag, nullptr);
}

} // namespace weft::net
